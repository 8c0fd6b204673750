apiVersion: hawser.dev/v1alpha1
kind: Application
metadata:
  name: guestbook
  namespace: hawser-system
spec:
  source:
    repoURL: https://github.com/hawser-cd/hawser.git
    path: examples/guestbook/production
  destination:
    name: in-cluster
    namespace: guestbook
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
