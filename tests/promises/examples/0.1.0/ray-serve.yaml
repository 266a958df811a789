# viscot-server on a Ray cluster: serve run examples/ray-serve.yaml
#
# Start Ray on every machine with VISCOT_DATABASE_URL and VISCOT_API_KEY in its environment.
# docs/cluster.md has the rest.

http_options:
  host: 0.0.0.0
  port: 8000

logging_config:
  enable_access_log: false  # the application logs each request itself

applications:
  - name: viscot
    route_prefix: /
    import_path: viscot.server.cluster:app
    args:  # any settings, named as in the TOML file
      data_dir: /mnt/shared/viscot  # the same folder, at the same path, on every machine
      infill_gpu_share: 0  # diffusion and CLIP have a GPU of their own
      job_concurrency: 16  # over the whole cluster: about 8 for each answering replica
      max_requests: 128  # for each replica of Front
    deployments:
      - name: Front
        num_replicas: 1
        ray_actor_options: {num_cpus: 1}
      - name: Answering
        num_replicas: 2
        ray_actor_options: {num_cpus: 4, num_gpus: 1}
      - name: Illustrating
        autoscaling_config: {min_replicas: 1, max_replicas: 2, target_ongoing_requests: 2}
        ray_actor_options: {num_cpus: 2, num_gpus: 1}
