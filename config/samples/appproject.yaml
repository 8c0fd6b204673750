apiVersion: hawser.dev/v1alpha1
kind: AppProject
metadata:
  name: samples
spec:
  description: One repository, deployed to the sample namespaces.
  sourceRepos:
    - https://github.com/hawser-cd/hawser.git
  destinations:
    - name: in-cluster
      namespace: sample-*
  clusterResourceWhitelist:
    - group: ""
      kind: Namespace
