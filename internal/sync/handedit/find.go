// Package handedit finds the fields that people added to an object with kubectl, and works out
// how to remove them. It makes no request.
package handedit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/sync/managed"
)

// kubectlManagers are the field managers of the commands that edit an object. Plain "kubectl" is
// a server-side apply or a rollout undo. Names match exactly, which leaves out rollout restart,
// create and plugins.
var kubectlManagers = []string{
	"kubectl", "kubectl-client-side-apply", "kubectl-edit", "kubectl-patch", "kubectl-replace", "kubectl-set", "kubectl-label", "kubectl-annotate",
}

const restartAnnotation = "kubectl.kubernetes.io/restartedAt"

// exemptFields are no hand edits in any kind, and exemptByKind adds those of some kinds. A
// manifest that leaves out the replicas leaves them to others, whichever command they use.
var (
	exemptFields = [][]string{
		{"metadata", "labels"}, {"metadata", "annotations"}, {"metadata", "finalizers"}, {"spec", "replicas"}, {"status"},
	}
	exemptByKind = map[schema.GroupKind][][]string{
		{Kind: "Secret"}: {{"data"}, {"stringData"}},
		// The field is a request for a sync, which the Application's controller removes.
		{Group: v1alpha1.GroupVersion.Group, Kind: "Application"}: {{"operation"}},
		{Group: "argoproj.io", Kind: "Application"}:               {{"operation"}},
	}
)

// Find returns the fields that only kubectl manages. The managers in except count as controllers.
func Find(object *unstructured.Unstructured, except ...string) Set {
	if !namesKubectl(object) {
		return Set{}
	}
	byHand, others := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range object.GetManagedFields() {
		if isKubectl(entry) && !slices.Contains(except, entry.Manager) {
			byHand = byHand.Union(managed.Fields(entry))
		} else {
			others = others.Union(managed.Fields(entry))
		}
	}
	kind := object.GroupVersionKind().GroupKind()
	for path := range byHand.All() {
		// An entry for another version of the API may name fields that this version lacks.
		if _, found := managed.Locate(path, object.Object); !found || isExempt(kind, path) {
			others.Insert(path)
		}
	}
	return Set{byHand}.sparing(others)
}

// namesKubectl saves decoding the managedFields of nearly every object.
func namesKubectl(object *unstructured.Unstructured) bool {
	entries, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "managedFields")
	list, _ := entries.([]any)
	return slices.ContainsFunc(list, func(item any) bool {
		entry, _ := item.(map[string]any)
		manager, _ := entry["manager"].(string)
		return slices.Contains(kubectlManagers, manager)
	})
}

// isKubectl leaves out writes to a subresource, such as those of kubectl scale and kubectl debug.
func isKubectl(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "" && slices.Contains(kubectlManagers, entry.Manager)
}

func isExempt(kind schema.GroupKind, path fieldpath.Path) bool {
	isNamed := func(element fieldpath.PathElement, name string) bool {
		return element.FieldName != nil && *element.FieldName == name
	}
	contains := func(field []string) bool {
		return len(path) >= len(field) && slices.EqualFunc(path[:len(field)], field, isNamed)
	}
	return slices.ContainsFunc(exemptFields, contains) || slices.ContainsFunc(exemptByKind[kind], contains) ||
		isNamed(path[len(path)-1], restartAnnotation)
}
