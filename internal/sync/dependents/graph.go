package dependents

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hawser-cd/hawser/internal/cluster"
	"github.com/hawser-cd/hawser/internal/sync/inventory"
)

// node is one object in the graph of owner references.
type node struct {
	key inventory.Key
	metav1.ObjectMeta
}

func (n *node) dependent() Dependent { return Dependent{Name: n.key.String(), UID: n.UID} }

// scope is the objects of one kind in one namespace, or in all namespaces.
type scope struct {
	kind      schema.GroupVersionKind
	namespace string
}

type listing struct {
	byUID map[types.UID]*node
	err   error
}

// graph follows owner references. It lists each scope at most once.
type graph struct {
	reader   Reader
	listings map[scope]listing
}

func (g *graph) list(ctx context.Context, in scope) (map[types.UID]*node, error) {
	known, listed := g.listings[in]
	if !listed {
		items, err := g.reader.List(ctx, in.kind, in.namespace, 0)
		known = listing{byUID: make(map[types.UID]*node, len(items)), err: err}
		for _, item := range items {
			known.byUID[item.UID] = &node{key: keyOf(in.kind, &item), ObjectMeta: item.ObjectMeta}
		}
		g.listings[in] = known
	}
	return known.byUID, known.err
}

func keyOf(kind schema.GroupVersionKind, object metav1.Object) inventory.Key {
	return inventory.Key{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// lineage is an object followed by all of its direct and indirect owners.
type lineage struct {
	nodes []*node
	// collected says that the object is being deleted, or that the garbage collector is about to delete it.
	collected bool
}

// lineageOf looks for the owners of an object in a namespace, or in all namespaces if that is empty.
func (g *graph) lineageOf(ctx context.Context, object *node, namespace string) (lineage, error) {
	var found lineage
	survives, err := g.climb(ctx, object, namespace, &found.nodes)
	found.collected = !survives
	return found, err
}

// climb adds an object and its owners to seen, and reports whether the object stays if nothing more is deleted.
func (g *graph) climb(ctx context.Context, object *node, namespace string, seen *[]*node) (survives bool, err error) {
	if slices.Contains(*seen, object) {
		return true, nil
	}
	*seen = append(*seen, object)
	survives = len(object.OwnerReferences) == 0
	for _, reference := range object.OwnerReferences {
		owners, err := g.list(ctx, scope{schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind), namespace})
		if errors.Is(err, cluster.ErrNotServed) {
			// The garbage collector leaves an object whose owner it cannot look up.
			survives = true
			continue
		}
		if err != nil {
			return false, err
		}
		if owner := owners[reference.UID]; owner != nil {
			ownerSurvives, err := g.climb(ctx, owner, namespace, seen)
			if err != nil {
				return false, err
			}
			// An owner that is being deleted may yet orphan its dependents, or never finish.
			survives = survives || ownerSurvives || owner.DeletionTimestamp != nil && !slices.Contains(owner.Finalizers, metav1.FinalizerDeleteDependents)
		}
	}
	return survives && object.DeletionTimestamp == nil, nil
}

// lineages returns those of the objects of some kinds, less the ones that are deleted anyway.
func (g *graph) lineages(ctx context.Context, kinds []schema.GroupVersionKind, namespace string) ([]lineage, error) {
	var all []lineage
	for _, kind := range kinds {
		objects, err := g.list(ctx, scope{kind, namespace})
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if isEphemeralClaim(object) {
				continue
			}
			found, err := g.lineageOf(ctx, object, namespace)
			if err != nil {
				return nil, err
			}
			if !found.collected {
				all = append(all, found)
			}
		}
	}
	return all, nil
}
