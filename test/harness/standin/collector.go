package standin

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// controllerFinalizers are the ones that kube-controller-manager would remove.
var controllerFinalizers = []string{
	metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents,
	"kubernetes.io/pvc-protection", "kubernetes.io/pv-protection",
}

// collector finishes deletions where kube-controller-manager is absent: foreground ones, and
// those of volumes and Namespaces. It ignores errors, since each pass starts afresh.
type collector struct {
	client    client.Client
	discovery discovery.DiscoveryInterface
}

func addCollector(manager ctrl.Manager) error {
	live, err := client.New(manager.GetConfig(), client.Options{FieldOwner: FieldManager})
	if err != nil {
		return err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(manager.GetConfig())
	if err != nil {
		return err
	}
	return manager.Add(&collector{client: live, discovery: kinds})
}

func (c *collector) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, c.pass, 500*time.Millisecond)
	return nil
}

func (c *collector) pass(ctx context.Context) {
	objects := c.everything(ctx)
	for _, object := range objects {
		if object.DeletionTimestamp == nil {
			continue
		}
		dependents := dependentsOf(object, objects)
		for _, dependent := range dependents {
			_ = c.client.Delete(ctx, dependent.DeepCopy())
		}
		if len(dependents) == 0 {
			c.release(ctx, object.DeepCopy())
		}
	}
}

func (c *collector) everything(ctx context.Context) []metav1.PartialObjectMetadata {
	var objects []metav1.PartialObjectMetadata
	groups, _ := c.discovery.ServerPreferredResources()
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			if resource.Kind == "Event" {
				continue
			}
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind+"List"))
			_ = c.client.List(ctx, list)
			for _, object := range list.Items {
				object.APIVersion, object.Kind = group.GroupVersion, resource.Kind
				objects = append(objects, object)
			}
		}
	}
	return objects
}

func dependentsOf(owner metav1.PartialObjectMetadata, objects []metav1.PartialObjectMetadata) []metav1.PartialObjectMetadata {
	foreground := slices.Contains(owner.Finalizers, metav1.FinalizerDeleteDependents)
	var dependents []metav1.PartialObjectMetadata
	for _, object := range objects {
		if isNamespace(&owner) && object.Namespace == owner.Name || foreground && isOwnedBy(object, owner.UID) {
			dependents = append(dependents, object)
		}
	}
	return dependents
}

func isOwnedBy(object metav1.PartialObjectMetadata, owner types.UID) bool {
	return slices.ContainsFunc(object.OwnerReferences, func(reference metav1.OwnerReference) bool { return reference.UID == owner })
}

func isNamespace(object *metav1.PartialObjectMetadata) bool {
	return object.APIVersion == "v1" && object.Kind == "Namespace"
}

func (c *collector) release(ctx context.Context, object *metav1.PartialObjectMetadata) {
	before := object.DeepCopy()
	object.Finalizers = slices.DeleteFunc(object.Finalizers, func(name string) bool { return slices.Contains(controllerFinalizers, name) })
	if len(object.Finalizers) != len(before.Finalizers) {
		_ = c.client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if isNamespace(before) {
		_ = c.client.SubResource("finalize").Update(ctx, &corev1.Namespace{ObjectMeta: object.ObjectMeta})
	}
}
