// Package render keeps the status of each Render true to its sources.
package render

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/project"
	"github.com/hawser-cd/hawser/internal/redact"
	"github.com/hawser-cd/hawser/internal/render"
	"github.com/hawser-cd/hawser/internal/settings"
	"github.com/hawser-cd/hawser/internal/status"
)

// Reconciler reconciles Renders.
type Reconciler struct {
	Client   client.Client
	Service  *render.Service
	Projects project.Reader
	Settings settings.Store
	Redactor *redact.Redactor
	// OnAPIChange registers a listener for changes in the APIs of a destination.
	OnAPIChange func(func())

	writer *status.Writer
	// finished brings the Renders whose slow work is done.
	finished  chan event.GenericEvent
	watchFlux func(kind string) error
	// deferred holds the Renders that have let the others go first.
	deferred sync.Map
}

// +kubebuilder:rbac:groups=hawser.dev,resources=renders;sources;appprojects,verbs=get;list;watch
// +kubebuilder:rbac:groups=hawser.dev,resources=renders/status,verbs=get;update
// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=gitrepositories;ocirepositories;buckets,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconcile renders the current revisions, and records the recipe.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	_, deferred := r.deferred.LoadAndDelete(request.NamespacedName)
	before := &v1alpha1.Render{}
	if err := r.writer.Get(ctx, request.NamespacedName, before); err != nil {
		if apierrors.IsNotFound(err) {
			r.Service.Forget(request.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	object := before.DeepCopy()
	refresh := pendingRefresh(object)

	var result *render.Result
	recipe, err := r.recipeOf(ctx, object)
	if err == nil {
		result, err = r.Service.Current(ctx, recipe, refresh, func() { r.wake(ctx, object) })
	}
	if ctx.Err() != nil {
		return ctrl.Result{}, nil //nolint:nilerr // The manager is stopping, which is no failure of the Render.
	}
	if isRendering(err) && refresh == "" && isSettledAt(before, recipe) {
		// Checking a result again, as after a restart, is no news however long it takes.
		return status.Result(err)
	}
	if err == nil && !deferred && refresh == "" && onlyMoves(before, result) {
		r.deferred.Store(request.NamespacedName, true)
		return ctrl.Result{RequeueAfter: time.Nanosecond, Priority: new(handler.LowPriority)}, nil
	}

	record(object, recipe, result, err)
	if refresh != "" && !isRendering(err) && !waitsFor(err, v1alpha1.ReasonProgressing) {
		object.Status.LastHandledRefresh = refresh
	}
	next, failed := r.writer.Finish(ctx, before, object, summary(result), r.Redactor.Error(err))
	if err == nil && next.IsZero() && result.Again > 0 {
		next = ctrl.Result{RequeueAfter: result.Again, Priority: new(handler.LowPriority)}
	}
	return next, failed
}

func (r *Reconciler) wake(ctx context.Context, object *v1alpha1.Render) {
	select {
	case r.finished <- event.GenericEvent{Object: object}:
	case <-ctx.Done():
	}
}

func pendingRefresh(object *v1alpha1.Render) string {
	if request := object.Annotations[v1alpha1.RefreshRequestAnnotation]; request != object.Status.LastHandledRefresh {
		return request
	}
	return ""
}

func isRendering(err error) bool { return waitsFor(err, v1alpha1.ReasonRendering) }

func waitsFor(err error, reason string) bool {
	return fault.Is(err, fault.Waiting) && fault.Of(err).Reason == reason
}

// isSettledAt reports whether the status already holds a verdict on the recipe's revisions.
func isSettledAt(object *v1alpha1.Render, recipe *v1alpha1.Recipe) bool {
	outcome := status.Outcome(object)
	if outcome == nil {
		return object.Status.Recipe != nil && equality.Semantic.DeepEqual(object.Status.Recipe.Sources, recipe.Sources)
	}
	return !fault.Is(outcome, fault.Waiting) && slices.Equal(object.Status.BrokenSince, recipe.Revisions())
}

// onlyMoves reports whether a result is that of a commit that touched none of the inputs.
func onlyMoves(object *v1alpha1.Render, result *render.Result) bool {
	return status.Outcome(object) == nil && object.Status.InputDigest == result.InputDigest &&
		object.Status.Recipe != nil && !slices.Equal(object.Status.Recipe.Revisions(), result.Recipe.Revisions())
}

// record updates all but the conditions. A failure keeps the last good recipe and its digests.
func record(object *v1alpha1.Render, attempted *v1alpha1.Recipe, result *render.Result, err error) {
	state := &object.Status
	if err != nil {
		if attempted != nil && len(state.BrokenSince) != len(attempted.Sources) && !fault.Is(err, fault.Waiting) {
			state.BrokenSince = attempted.Revisions()
		}
		return
	}
	state.SpecHash = object.Spec.Hash()
	state.Recipe = result.Recipe
	state.InputDigest, state.ManifestDigest = result.InputDigest, result.Set.Digest
	state.ObjectCount = new(int32(len(result.Set.Objects)))
	state.SourceTypes = result.Types
	state.BrokenSince = nil
	status.FlagUnsupported(object, result.Unsupported)
}

func summary(result *render.Result) string {
	if result == nil {
		return ""
	}
	revisions := result.Recipe.Revisions()
	for i, revision := range revisions {
		revisions[i] = shorten(revision)
	}
	noun := "objects"
	if len(result.Set.Objects) == 1 {
		noun = "object"
	}
	return fmt.Sprintf("Rendered %d %s at %s", len(result.Set.Objects), noun, status.List(slices.Compact(revisions), 3, ", "))
}

// shorten cuts a commit or digest to seven digits, and leaves a version whole.
func shorten(revision string) string {
	const shortestHash, short = 40, 7
	if hash := revision[strings.LastIndex(revision, ":")+1:]; len(hash) >= shortestHash && strings.Trim(hash, "0123456789abcdef") == "" {
		return hash[:short]
	}
	return revision
}
