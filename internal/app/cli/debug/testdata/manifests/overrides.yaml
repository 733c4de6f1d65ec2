apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: francs, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: web-settings}]
  overrideRules:
    - targetCluster: {clusterNames: [east]}
      overriders: {plaintext: [{path: /data/currency, operator: replace, value: francs}]}
    - targetCluster: {clusterNames: [west]}
      overriders: {plaintext: [{path: /data/no/such, operator: replace, value: francs}]}
