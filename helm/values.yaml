# docs/deployment.md explains these.

image:
  # Required to install. No image is published: build the Dockerfile, and push it to a registry of yours.
  # Without one, `helm template` shows the name `watchbill`.
  repository: ""
  # Empty: the chart's appVersion. A digest may follow, as in 0.2.0@sha256:...
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Every key of this Secret becomes a variable. Besides the chat and model tokens, it holds
# WATCHBILL_SECRET_KEY, and DATABASE_URL and REDIS_URL or, for bundled servers, WATCHBILL_SERVERS_PASSWORD.
existingSecret: watchbill

# More variables. Each is a value, or what would stand under `valueFrom`:
#   WATCHBILL_MODEL: anthropic:NAME
#   DATABASE_URL: {secretKeyRef: {name: postgres-app, key: uri}}
env: {}

workspaces:
  # The text of each file by its path, such as sre/agents/oncall.yaml. Up to 1 MiB in all.
  files: {}
  # Or a repository, which every pod follows.
  git:
    url: ""
    # A branch, a tag or a whole commit id.
    ref: HEAD
    # The folder in it that holds the workspaces. Empty: its top.
    folder: ""
    # With `username` and `password` for HTTPS, or `ssh-privatekey` and `known_hosts` for SSH.
    existingSecret: ""
    everySeconds: 30

# The text of the operator's policy.yaml.
policy: ""

# Certificates in PEM form to trust beside the public ones.
privateCA: ""

# How the file, code and shell tools run, and /review of a repository. All but the first add a shared volume.
#   disabled       They refuse. Pods meet the Pod Security level `restricted`.
#   userNamespace  In bubblewrap. Needs Kubernetes 1.33, a volume that is not NFS, and the level `privileged`.
#   privileged     In bubblewrap, in a privileged container that is still not root. Needs that level too.
#   unconfined     With no sandbox, so commands can read the bot's secrets. Meets `restricted`.
sandbox: disabled

# That volume.
threads:
  existingClaim: ""
  # ReadWriteOnce keeps all workers on one node. ReadWriteMany lets them spread. Set it for an existing claim too.
  accessMode: ReadWriteOnce
  storageClass: ""
  size: 20Gi

gateway:
  # Slack allows 10 sockets, and a rollout briefly opens more than there are replicas.
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

worker:
  # With autoscaling, the fewest.
  replicas: 2
  # How long a stopping worker lets its runs finish, before it hands them to another.
  drainSeconds: 60
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 4Gi}
  autoscaling:
    enabled: false
    maxReplicas: 10
    metrics:
      - type: Resource
        resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}

# For the pods of Watchbill itself: gateways, workers and the migration job.
pods:
  # An existing account. Only with one do the workers get a token for the cluster.
  serviceAccountName: ""
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  volumes: []
  volumeMounts: []

# For a trial: one pod, with no replica and no backup.
postgres:
  bundled: false
  image: pgvector/pgvector:pg18
  storageClass: ""
  size: 10Gi

# It holds nothing that must last.
valkey:
  bundled: false
  image: valkey/valkey:9

# Only the public routes. Socket Mode and Discord need none.
ingress:
  enabled: false
  host: ""
  className: ""
  # Empty: the controller or load balancer has the certificate.
  tlsSecret: ""
  annotations: {}

# How people reach the web console. They always sign in from the chat.
#   portForward  Only through `kubectl port-forward`, or at env.WATCHBILL_CONSOLE_URL if you route to it yourself.
#   ingress      At /console on the ingress too.
#   disabled     It is not served.
console: portForward

networkPolicy:
  enabled: true
  # The peers that may reach Watchbill's port: your ingress controller, your Prometheus, senders of webhooks.
  from: []
  # Egress rules. Empty sets no limit. With any, DNS and the bundled servers are allowed too.
  egress: []

serviceMonitor:
  enabled: false
  labels: {}
