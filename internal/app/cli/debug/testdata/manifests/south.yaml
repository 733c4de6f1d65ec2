apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: south, labels: {gpu: "true"}}
