# The permissions of one target. Copy this file for each target, and replace `shop` with the target's name.
# It matches these settings:
#
#   { name: 'shop', namespaces: ['shop'], serviceAccount: { namespace: 'pilotboat-system', name: 'shop' }, ... }
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  namespace: pilotboat-system
automountServiceAccountToken: false
---
# The target may not create namespaces. Repeat this and the RoleBinding for each namespace in its scope.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
# `admin` covers the built-in kinds, and the custom ones whose operators aggregate their roles into it.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pilotboat-target-shop
  namespace: shop
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin }
subjects:
  - { kind: ServiceAccount, name: shop, namespace: pilotboat-system }
---
# A PVC's StorageClass says whether the PVC can grow, and whether it binds before a pod uses it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pilotboat-storage-classes
rules:
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list]
  # If a kind is no longer served, only its CRD tells whether the app's objects of that kind still exist.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pilotboat-target-shop
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pilotboat-storage-classes }
subjects:
  - { kind: ServiceAccount, name: shop, namespace: pilotboat-system }
