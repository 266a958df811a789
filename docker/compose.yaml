# VISCOT_API_KEY=… docker compose -f docker/compose.yaml up --build gpu   (or cpu)
name: viscot

x-server: &server
  init: true
  restart: unless-stopped
  ports:
    - "${PUBLISH:-127.0.0.1:8000}:8000"
  env_file:
    - path: .env # any other VISCOT_* setting
      required: false
  environment:
    VISCOT_API_KEY: "${VISCOT_API_KEY:?set it to the key that callers will send}"
    VISCOT_MODEL:
    HF_TOKEN:
  volumes:
    - models:/models
    - data:/data
  shm_size: 8gb # vLLM's and PyTorch's processes pass tensors through it; Docker gives 64 MB
  healthcheck: # the test is the image's own, which asks /ready
    start_period: 60m # a first start downloads the model, and may convert it
    start_interval: 5s
  stop_grace_period: 90s # longer than the server's --drain-seconds
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gpu:
    <<: *server
    profiles: [gpu]
    build:
      context: ..
      dockerfile: docker/Dockerfile.gpu
      args: [EXTRAS]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  cpu:
    <<: *server
    profiles: [cpu]
    build:
      context: ..
      dockerfile: docker/Dockerfile.cpu
      args: [EXTRAS, TORCH_BACKEND]

volumes:
  models:
  data:
