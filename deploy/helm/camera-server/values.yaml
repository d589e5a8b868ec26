image:
  # Where you have pushed what deploy/Containerfile builds.
  repository: ""
  # Empty takes the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each takes its share of the cameras. A new number restarts no pod.
replicas: 1
# For each replica. With 0, the CPU does the work.
gpus: 1
# What the cluster calls them, such as nvidia.com/mig-1g.10gb or nvidia.com/gpu.shared.
gpuResource: nvidia.com/gpu

# The groups of the configuration file, with its keys. A list becomes a value with ; between its items.
server: {}
#  rtsp-port: 8554
defaults: {}
cameras: {}
#  Front door:
#    source: rtsp://door.example.org/main
#    user: admin
#    password-file: door
#    masks: ["0.7,0,0.3,0.4"]
viewers: {}
#  guard:
#    password-file: guard

# The files that password-file, source-file and ca-file name: from this map, which becomes a Secret, and from a
# Secret of your own.
secrets: {}
existingSecret: ""

# A Secret of the type kubernetes.io/tls. With it, the pods serve HTTPS.
tlsSecret: ""

# Names by which viewers reach the pods, besides those of the chart's services.
hosts: []
clusterDomain: cluster.local

service:
  type: ClusterIP
  port: 8080

# More variables for the server: a list as in a pod, or a map from name to value.
env:

# The GPUs are added to the limits.
resources:
  requests:
    cpu: "2"
    memory: 2Gi
runtimeClassName: ""
nodeSelector: {}
affinity: {}
tolerations:
  - key: nvidia.com/gpu
    operator: Exists
    effect: NoSchedule
podAnnotations: {}
