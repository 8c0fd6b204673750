package live

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/health"
	"github.com/hawser-cd/hawser/internal/sync/inventory"
)

const (
	managedSelector = v1alpha1.ManagedLabel + "=true"
	// firstListPatience is how long a new watch may take before its users read live instead.
	firstListPatience = 2 * time.Second
)

// Watch holds the managed objects of one resource.
type Watch struct {
	rules *health.Rules
	wake  func(types.NamespacedName)
	stop  context.CancelFunc
	// usable closes after the first list, or when that has taken too long.
	usable chan struct{}
	open   func()

	mu      sync.RWMutex
	objects map[inventory.Key]*Object
	byOwner map[types.NamespacedName]map[inventory.Key]struct{}
	// seen is the resourceVersion that the watch has reached. It is empty before the first list.
	seen   string
	broken bool
}

func newWatch(rules *health.Rules, wake func(types.NamespacedName)) *Watch {
	w := &Watch{
		rules: rules, wake: wake, usable: make(chan struct{}),
		objects: map[inventory.Key]*Object{}, byOwner: map[types.NamespacedName]map[inventory.Key]struct{}{},
	}
	w.open = sync.OnceFunc(func() { close(w.usable) })
	return w
}

func startWatch(ctx context.Context, client dynamic.ResourceInterface, name string, rules *health.Rules, wake func(types.NamespacedName)) *Watch {
	w := newWatch(rules, wake)
	time.AfterFunc(firstListPatience, w.open)
	ctx, w.stop = context.WithCancel(ctx)
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// The newest list, or a cache that lags could bring back an object that we pruned.
			options.LabelSelector, options.ResourceVersion = managedSelector, ""
			list, err := client.List(ctx, options)
			if err != nil {
				w.setBroken(true)
				w.open()
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = managedSelector
			stream, err := client.Watch(ctx, options)
			w.setBroken(err != nil)
			return stream, err
		},
	}
	reflector := cache.NewReflectorWithOptions(pagedLister{source}, &unstructured.Unstructured{}, (*store)(w), cache.ReflectorOptions{Name: name})
	go reflector.RunWithContext(ctx)
	return w
}

// pagedLister keeps the reflector to a plain list, whose failure is seen at once.
type pagedLister struct{ *cache.ListWatch }

func (pagedLister) IsWatchListSemanticsUnSupported() bool { return true }

// Get returns a managed object. working is false while the watch cannot be believed.
func (w *Watch) Get(key inventory.Key) (object *Object, working bool) {
	<-w.usable
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.seen == "" || w.broken {
		return nil, false
	}
	return w.objects[key], true
}

// OwnedBy returns the objects whose mark names a Sync.
func (w *Watch) OwnedBy(sync types.NamespacedName) []*Object {
	<-w.usable
	w.mu.RLock()
	defer w.mu.RUnlock()
	owned := make([]*Object, 0, len(w.byOwner[sync]))
	for key := range w.byOwner[sync] {
		owned = append(owned, w.objects[key])
	}
	return owned
}

// Observe takes in the answer to a read or a write, so that the next reconcile sees it even if
// the watch lags. It returns the summary.
func (w *Watch) Observe(whole *unstructured.Unstructured) *Object {
	object := Summarize(whole, w.rules)
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.objects[object.Key]
	// What the watch has passed it has handled, perhaps by removing the object.
	if newer(object.ResourceVersion, w.seen) && (known == nil || newer(object.ResourceVersion, known.ResourceVersion)) {
		if object.Labelled {
			w.put(object)
		} else {
			w.remove(object.Key)
		}
	}
	return object
}

// Forget drops an object that a read or a write found to be gone.
func (w *Watch) Forget(key inventory.Key, uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.objects[key]; known != nil && known.UID == uid {
		w.remove(key)
	}
}

func (w *Watch) setBroken(broken bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.broken = broken
}

func (w *Watch) put(object *Object) {
	w.remove(object.Key)
	w.objects[object.Key] = object
	if w.byOwner[object.Owner.Sync] == nil {
		w.byOwner[object.Owner.Sync] = map[inventory.Key]struct{}{}
	}
	w.byOwner[object.Owner.Sync][object.Key] = struct{}{}
}

func (w *Watch) remove(key inventory.Key) {
	known := w.objects[key]
	if known == nil {
		return
	}
	delete(w.objects, key)
	if delete(w.byOwner[known.Owner.Sync], key); len(w.byOwner[known.Owner.Sync]) == 0 {
		delete(w.byOwner, known.Owner.Sync)
	}
}

// change takes in an event at a resourceVersion; object is nil for a deletion. It wakes the owners, old and new.
func (w *Watch) change(key inventory.Key, object *Object, version string) {
	known := w.objects[key]
	if known != nil && newer(known.ResourceVersion, version) {
		return
	}
	if object == nil {
		w.remove(key)
	} else {
		w.put(object)
	}
	if known != nil && object != nil && known.sameAs(object) {
		return
	}
	for _, state := range []*Object{known, object} {
		if state != nil && state.Owner.Sync.Name != "" {
			w.wake(state.Owner.Sync)
		}
	}
}

func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return than == "" || err == nil && order > 0
}

// store is the side of a Watch that the reflector writes to.
type store Watch

func (s *store) Add(item any) error { return s.Update(item) }

func (s *store) Update(item any) error {
	object := Summarize(item.(*unstructured.Unstructured), s.rules)
	s.event(object.Key, object, object.ResourceVersion)
	return nil
}

func (s *store) Delete(item any) error {
	whole := item.(*unstructured.Unstructured)
	s.event(KeyOf(whole), nil, whole.GetResourceVersion())
	return nil
}

func (s *store) event(key inventory.Key, object *Object, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = version
	(*Watch)(s).change(key, object, version)
}

func (s *store) Replace(items []any, version string) error {
	listed := make(map[inventory.Key]*Object, len(items))
	for _, item := range items {
		object := Summarize(item.(*unstructured.Unstructured), s.rules)
		listed[object.Key] = object
	}
	defer s.open()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen, s.broken = version, false
	for key := range s.objects {
		if listed[key] == nil {
			(*Watch)(s).change(key, nil, version)
		}
	}
	for key, object := range listed {
		(*Watch)(s).change(key, object, version)
	}
	return nil
}

func (s *store) Resync() error { return nil }
