# For the scheduled cleanup sweep, which must see every kind. RBAC cannot limit access to metadata or
# finalizers, so this is close to administrator access. On EKS, only the cleanup function is in the group
# `pilotboat-cleanup`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pilotboat-cleanup
rules:
  - apiGroups: ['*']
    resources: ['*']
    # Without `patch`, a sweep explains what is stuck but cannot remove a finalizer.
    verbs: [get, list, patch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pilotboat-cleanup
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pilotboat-cleanup }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: pilotboat-cleanup }
  - { kind: ServiceAccount, name: pilotboat, namespace: pilotboat-system }
