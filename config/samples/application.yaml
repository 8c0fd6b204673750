apiVersion: hawser.dev/v1alpha1
kind: Application
metadata:
  name: sample-application
  finalizers:
    # Deleting the Application deletes what it deployed.
    - resources-finalizer.argocd.argoproj.io
spec:
  project: samples
  source:
    repoURL: https://github.com/hawser-cd/hawser.git
    path: examples/guestbook/production
  destination:
    name: in-cluster
    namespace: sample-application
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
