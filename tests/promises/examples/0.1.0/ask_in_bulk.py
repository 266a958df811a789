"""A background job, on a file, a folder or a zip. Needs a running `viscot serve`."""

from viscot.clients import Client

with Client() as client:
    job = client.jobs.submit(
        "answer", "examples/notice.png", questions=["What is the booking number?"]
    )
    job.wait()
    print(job.download("answers.csv", "answers.csv").read_text(encoding="utf-8-sig"))
