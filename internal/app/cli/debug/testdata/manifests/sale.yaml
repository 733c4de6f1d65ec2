# It names no namespace.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: sales
spec:
  resourceSelectors:
    - apiVersion: v1
      kind: ConfigMap
      labelSelector:
        matchLabels: {campaign: sale}
  placement:
    clusterAffinity:
      clusterNames: [west]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: spring-sale
  labels: {campaign: sael}
data:
  greeting: Grüezi
