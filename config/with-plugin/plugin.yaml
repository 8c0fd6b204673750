# Renders the *.yaml.in files of a folder, with @NAMESPACE@ replaced by the destination's.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: template
spec:
  discover:
    fileName: "*.yaml.in"
  generate:
    command: [sh, -ec]
    args:
      - |
        # An Application's author chooses the variables, so check them before use.
        case "$ARGOCD_APP_NAMESPACE" in *[!a-z0-9-]*) echo "the namespace is not a valid name" >&2; exit 1 ;; esac
        for file in ./*.yaml.in; do
          printf '\n---\n'
          sed "s/@NAMESPACE@/$ARGOCD_APP_NAMESPACE/g" "$file"
        done
