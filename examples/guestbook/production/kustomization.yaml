apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - banner.yaml
images:
  - name: nginx
    newTag: "1.28"
replicas:
  - name: guestbook
    count: 2
