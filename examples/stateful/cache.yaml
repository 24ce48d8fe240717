# yaml-language-server: $schema=../../schemas/application.json
# A StatefulSet with a PVC for each replica, a Service, and a headless Service that names each pod.
apiVersion: pilotboat.dev/v1
kind: Application
metadata:
  name: cache
spec:
  type: stateful
  image: valkey/valkey:8
  replicas: 3
  args: [--appendonly, 'yes']
  ports:
    - { name: valkey, port: 6379 }
  tags:
    team: payments
  resources:
    requests: { cpu: 100m, memory: 256Mi }
  probes:
    readiness:
      exec: { command: [valkey-cli, ping] }
  storage:
    - { name: data, size: 1Gi, mountPath: /data }
    - { name: scratch, type: memory, size: 64Mi, mountPath: /tmp }
