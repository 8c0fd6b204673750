package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/sync/apply"
	"github.com/hawser-cd/hawser/internal/sync/inventory"
)

var namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

// ensureNamespace acts on CreateNamespace=true. The namespace gets no owner mark, and is never pruned.
func (r *run) ensureNamespace(ctx context.Context) error {
	key := inventory.Key{Kind: inventory.NamespaceKind.Kind, Name: r.c.namespace}
	if !r.c.options.CreateNamespace || key.Name == "" || r.c.byKey[key] != nil {
		return nil
	}
	existing, err := r.destinationNamespace(ctx)
	if err != nil {
		return err
	}
	// A manager for each Sync, so that two which share a namespace do not remove each other's labels.
	manager := v1alpha1.FieldManager + "-namespace-" + inventory.Digest(r.key.String())
	metadata := r.syncPolicy().ManagedNamespaceMetadata
	if existing != nil && (r.operation.Kind == v1alpha1.OperationRepair || metadata == nil &&
		!slices.ContainsFunc(existing.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })) {
		return nil
	}
	if err := cmp.Or(r.policy.PermitObject(r.cluster.Identity(), key.GroupKind(), "", key.Name), r.cluster.Reaches("")); err != nil {
		return fmt.Errorf("CreateNamespace=true: %w", err)
	}
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(key.GroupKind().WithVersion(namespaces.Version))
	namespace.SetName(key.Name)
	if metadata != nil {
		namespace.SetLabels(metadata.Labels)
		namespace.SetAnnotations(metadata.Annotations)
		unstructured.RemoveNestedField(namespace.Object, "metadata", "annotations", v1alpha1.OwnerAnnotation)
	}
	_, err = r.client.Resource(namespaces).Apply(ctx, key.Name, namespace, metav1.ApplyOptions{FieldManager: manager, Force: true})
	if apply.IsRejection(err) {
		return fault.Stall(v1alpha1.ReasonSyncFailed, "CreateNamespace=true: %s", err)
	}
	return err
}

// destinationNamespace returns the live namespace, or nil.
func (r *run) destinationNamespace(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
	if r.c.namespace == "" {
		return nil, nil
	}
	namespace, err := r.cluster.Metadata.Resource(namespaces).Get(ctx, r.c.namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading Namespace %s: %w", r.c.namespace, err)
	}
	return namespace, nil
}
