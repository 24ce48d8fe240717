# What Pilotboat needs in every cluster: a place for its records, releases and locks.
# On EKS the functions are in the group `pilotboat`. Elsewhere they use the ServiceAccount in token.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: pilotboat-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pilotboat
  namespace: pilotboat-system
rules:
  - apiGroups: ['']
    resources: [configmaps, secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
  # This covers only the ServiceAccounts in this namespace, which are the ones that targets use.
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pilotboat
  namespace: pilotboat-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: pilotboat }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: pilotboat }
  - { kind: ServiceAccount, name: pilotboat, namespace: pilotboat-system }
