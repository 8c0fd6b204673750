package e2e

import (
	"fmt"
	"strings"
)

// metadata takes annotations as key=value. A key with no slash is one of Argo CD's, such as sync-wave.
func metadata(name string, annotations []string) string {
	text := "metadata:\n  name: " + name + "\n"
	if len(annotations) > 0 {
		text += "  annotations:\n"
	}
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, "=")
		if !strings.Contains(key, "/") {
			key = "argocd.argoproj.io/" + key
		}
		text += fmt.Sprintf("    %s: %q\n", key, value)
	}
	return text
}

func configMap(name, value string, annotations ...string) string {
	return "apiVersion: v1\nkind: ConfigMap\n" + metadata(name, annotations) + fmt.Sprintf("data:\n  value: %q\n", value)
}

func deployment(name, image string, annotations ...string) string {
	return "apiVersion: apps/v1\nkind: Deployment\n" + metadata(name, annotations) + fmt.Sprintf(`spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: %q}]}
`, name, image)
}

func namespace(name string, annotations ...string) string {
	return "apiVersion: v1\nkind: Namespace\n" + metadata(name, annotations)
}

func kustomization(resources ...string) string {
	return "resources: [" + strings.Join(resources, ", ") + "]\n"
}

// documents joins manifests into one file.
func documents(manifests ...string) string { return strings.Join(manifests, "---\n") }
