#!/bin/sh
# A plain reply, then the same as a stream of events. Needs a running `viscot serve`.
set -e

for stream in false true; do
  curl --silent --show-error --fail-with-body --no-buffer \
    "${VISCOT_URL:-http://127.0.0.1:8000}/v1/answer" \
    -H "Authorization: Bearer ${VISCOT_API_KEY:-unused}" \
    -F image=@examples/notice.png \
    --form-string "question=What is the booking number?" \
    -F stream=$stream
  echo
done
