apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: west, labels: {env: prdo}}
