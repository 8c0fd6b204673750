package source

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

// usedSourcesIndex indexes Renders by the names of their Sources.
const usedSourcesIndex = "usedSources"

func usedSources(object client.Object) []string {
	var names []string
	for _, entry := range object.(*v1alpha1.Render).Spec.Sources {
		if !entry.SourceRef.IsFlux() {
			names = append(names, entry.SourceRef.Name)
		}
	}
	return names
}

// unusedSince holds when each generated Source was first seen with no Render. It is in memory,
// so a restart only puts a deletion off.
type unusedSince struct{ times sync.Map }

func (u *unusedSince) forget(key types.NamespacedName) { u.times.Delete(key) }

func (u *unusedSince) age(key types.NamespacedName) time.Duration {
	since, _ := u.times.LoadOrStore(key, time.Now())
	return time.Since(since.(time.Time))
}

// collect deletes a generated Source that no Render has used for a time. If that time is still
// running, it returns what is left.
func (r *Reconciler) collect(ctx context.Context, object *v1alpha1.Source, after time.Duration) (deleted bool, left time.Duration, err error) {
	if object.Labels[v1alpha1.GeneratedLabel] != "true" {
		return false, 0, nil
	}
	key := client.ObjectKeyFromObject(object)
	var users v1alpha1.RenderList
	if err := r.Client.List(ctx, &users, client.InNamespace(key.Namespace), client.MatchingFields{usedSourcesIndex: key.Name},
		client.Limit(1), client.UnsafeDisableDeepCopy); err != nil {
		return false, 0, fmt.Errorf("listing the Renders of Source %s: %w", key, err)
	}
	if len(users.Items) > 0 {
		r.unused.forget(key)
		return false, 0, nil
	}
	if left := after - r.unused.age(key); left > 0 {
		return false, left, nil
	}
	if err := r.Client.Delete(ctx, object, client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion}); client.IgnoreNotFound(err) != nil {
		return false, 0, fmt.Errorf("deleting the unused Source %s: %w", key, err)
	}
	r.unused.forget(key)
	return true, 0, nil
}
