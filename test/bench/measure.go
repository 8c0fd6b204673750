package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/status"
)

// row is one measurement.
type row struct {
	name string
	// manifests are what the floor applies, and what must be live before Hawser's clock stops.
	manifests map[string]string
	// commit puts the manifests in Git before the clock starts.
	commit bool
	// inTurn has the floor apply one object at a time.
	inTurn bool
	// start sets Hawser going.
	start func(context.Context) error
}

func (b *bench) measure(ctx context.Context, r row) error {
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	floor, err := b.timeFloor(ctx, r)
	if err != nil {
		return fmt.Errorf("%s, the floor: %w", r.name, err)
	}
	if r.commit {
		if _, err := b.repo.Commit(r.manifests); err != nil {
			return err
		}
	}
	before, err := b.countersAtRest(ctx)
	if err != nil {
		return fmt.Errorf("before %s: %w", r.name, err)
	}
	var profiling errgroup.Group
	if *profileDir != "" {
		profiling.Go(func() error { return b.profile(ctx, r.name) })
	}
	took, err := b.timeHawser(ctx, r)
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	after, err := b.countersAtRest(ctx)
	if err != nil {
		return fmt.Errorf("after %s: %w", r.name, err)
	}
	printRow(r.name, took, floor, before, after)
	return profiling.Wait()
}

// timeFloor returns zero for a row with no manifests.
func (b *bench) timeFloor(ctx context.Context, r row) (time.Duration, error) {
	objects, err := decode(r.manifests, floorNamespace)
	if err != nil || len(objects) == 0 {
		return 0, err
	}
	inFlight := atOnce
	if r.inTurn {
		inFlight = 1
	}
	// Applying what is already there would cost the server no write.
	for _, object := range objects {
		object.SetAnnotations(map[string]string{"bench.hawser.dev/row": r.name})
	}
	start := time.Now()
	err = b.apply(ctx, objects, inFlight)
	return time.Since(start), err
}

// timeHawser runs from the row's start until watches have seen every object at its version.
func (b *bench) timeHawser(ctx context.Context, r row) (time.Duration, error) {
	objects, err := decode(r.manifests, hawserNamespace)
	if err != nil {
		return 0, err
	}
	wanted := map[schema.GroupVersionKind]map[string]string{}
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if wanted[kind] == nil {
			wanted[kind] = map[string]string{}
		}
		wanted[kind][object.GetName()] = object.GetLabels()[versionLabel]
	}
	group, ctx := errgroup.WithContext(ctx)
	for kind, versions := range wanted {
		changes, err := b.watch(ctx, kind)
		if err != nil {
			return 0, err
		}
		group.Go(func() error { return awaitVersions(changes, kind.Kind, versions) })
	}
	start := time.Now()
	group.Go(func() error { return r.start(ctx) })
	err = group.Wait()
	return time.Since(start), err
}

// watch reports changes from now on, as metadata alone.
func (b *bench) watch(ctx context.Context, kind schema.GroupVersionKind) (watch.Interface, error) {
	listKind := kind.GroupVersion().WithKind(kind.Kind + "List")
	now := &unstructured.UnstructuredList{}
	now.SetGroupVersionKind(listKind)
	if err := b.cluster.Client.List(ctx, now, client.InNamespace(hawserNamespace), client.Limit(1)); err != nil {
		return nil, err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(listKind)
	return b.cluster.Client.Watch(ctx, list, &client.ListOptions{
		Namespace: hawserNamespace, Raw: &metav1.ListOptions{ResourceVersion: now.GetResourceVersion()},
	})
}

func awaitVersions(changes watch.Interface, kind string, versions map[string]string) error {
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if object, ok := change.Object.(metav1.Object); ok && object.GetLabels()[versionLabel] == versions[object.GetName()] {
			delete(versions, object.GetName())
		}
		if len(versions) == 0 {
			return nil
		}
	}
	return fmt.Errorf("the watch ended with %d of kind %s not live", len(versions), kind)
}

// countersAtRest waits until the manager has stopped writing and every Application is Ready, so
// that a row pays for the status writes that follow its last apply.
func (b *bench) countersAtRest(ctx context.Context) (counters, error) {
	last, pending := -1.0, errors.New("the manager keeps writing")
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		writes, err := b.managerWrites(ctx)
		if err != nil || writes != last {
			last = writes
			return false, err
		}
		list := &v1alpha1.ApplicationList{}
		if err := b.cluster.Client.List(ctx, list); err != nil {
			return false, err
		}
		i := slices.IndexFunc(list.Items, func(app v1alpha1.Application) bool { return status.Outcome(&app) != nil })
		if i >= 0 {
			pending = fmt.Errorf("%s is not Ready: %w", list.Items[i].Name, status.Outcome(&list.Items[i]))
		}
		return i < 0, nil
	})
	if err != nil {
		return counters{}, errors.Join(err, pending)
	}
	return b.counters(ctx)
}

func (b *bench) profile(ctx context.Context, name string) error {
	profile, err := b.manager.Profile(ctx, fmt.Sprintf("profile?seconds=%.0f", profileFor.Seconds()))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(*profileDir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(*profileDir, strings.ReplaceAll(name, " ", "-")+".pprof"), profile, 0o644)
}
