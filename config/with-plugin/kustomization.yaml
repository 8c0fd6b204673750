# The install with one config management plugin. Copy this folder, and put your plugin and its image in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hawser-system
labels:
  - pairs:
      app.kubernetes.io/name: hawser
resources:
  - ../default
configMapGenerator:
  - name: hawser-plugin-template
    files: [plugin.yaml]
patches:
  - path: sidecar.yaml
  - target: {kind: Deployment, name: hawser-manager}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/name, value: manager}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --plugin-socket=/var/run/hawser/plugins/template.sock}
