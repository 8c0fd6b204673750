package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/cluster"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/health"
	"github.com/hawser-cd/hawser/internal/project"
	"github.com/hawser-cd/hawser/internal/status"
	"github.com/hawser-cd/hawser/internal/sync/inventory"
)

// passesPerCluster is how many workers one remote cluster may hold, however slow it is.
const passesPerCluster = 8

// seats counts the passes that work on each remote cluster.
type seats struct {
	mu    sync.Mutex
	taken map[string]int
}

// take returns nil if the cluster has no seat left.
func (s *seats) take(server string) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[server] >= passesPerCluster {
		return nil
	}
	if s.taken == nil {
		s.taken = map[string]int{}
	}
	s.taken[server]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.taken[server]--; s.taken[server] == 0 {
			delete(s.taken, server)
		}
	}
}

// findCluster chooses where this pass works: where the objects are, if the Sync is being deleted
// or its destination has moved, and else where the spec says.
func (p *pass) findCluster(ctx context.Context) (*cluster.Cluster, error) {
	stored := p.status.Inventory
	owner, _ := project.BaselineOwner(p.sync.Spec.Project)
	wanted, err := p.Clusters.Get(ctx, owner, p.sync.Spec.Destination)
	deleting := p.sync.DeletionTimestamp != nil
	if stored == nil || len(p.inventory) == 0 || err == nil && wanted.Server == stored.Server || err != nil && !deleting {
		return wanted, err
	}
	p.leaving = !deleting
	// By name first, since two registrations of one server have different credentials.
	old, err := p.Clusters.Get(ctx, owner, v1alpha1.ApplicationDestination{Name: stored.Name})
	if err != nil || old.Server != stored.Server {
		return p.Clusters.Get(ctx, owner, v1alpha1.ApplicationDestination{Server: stored.Server})
	}
	return old, nil
}

// connect makes the pass ready to work in its cluster.
func (p *pass) connect(ctx context.Context) (err error) {
	if p.noCluster != nil {
		return p.noCluster
	}
	if _, err := p.cluster.Connection(); err != nil {
		return err
	}
	if p.config, err = p.configs.get(ctx, p.Settings); err != nil {
		return err
	}
	p.owner = inventory.Owner{Installation: p.config.installation, Sync: p.key}
	p.client, p.memory = p.cluster.Dynamic, p.memoryOf(p.sync, p.cluster)
	return nil
}

// What a person can choose for the objects in a cluster that the Sync has left.
const (
	leaveDelete = "delete"
	leaveOrphan = "orphan"
	leaveForget = "forget"
)

// leaveChoice returns what a person chose for the inventory's cluster. A choice names the
// cluster, so that it cannot decide a later move.
func (p *pass) leaveChoice() string {
	choice, named, _ := strings.Cut(p.sync.Annotations[v1alpha1.LeaveClusterAnnotation], ":")
	stored := p.status.Inventory
	if named = strings.TrimSpace(named); named == "" || named != stored.Name && named != stored.Server {
		return ""
	}
	return choice
}

// leave deals with the objects in the cluster that the destination used to name.
func (p *pass) leave(ctx context.Context) error {
	stored, choice := p.status.Inventory, p.leaveChoice()
	if choice != leaveDelete && choice != leaveOrphan && choice != leaveForget {
		p.unavailable = fault.Stall(v1alpha1.ReasonDestinationChanged,
			"spec.destination names another cluster, and %[1]s (%[2]s) still holds %[3]s; set the annotation %[4]s to delete:%[1]s or orphan:%[1]s, or change the destination back",
			stored.Name, stored.Server, counted(len(p.inventory), "object"), v1alpha1.LeaveClusterAnnotation)
		return p.endWithoutAdmission(ctx)
	}
	p.unavailable = fault.Wait(v1alpha1.ReasonDestinationChanged, "leaving cluster %s", stored.Name)
	if p.sync.Spec.Suspend {
		p.unavailable = errSuspended
		return nil
	}
	if choice != leaveForget {
		if err := p.connect(ctx); err != nil {
			return p.orForget(err)
		}
		if done, err := p.vacate(ctx, choice == leaveDelete); err != nil || !done {
			return err
		}
	}
	if p.running() != nil {
		p.close(v1alpha1.OperationFailed, "superseded by a change of the cluster")
	}
	p.inventory, p.cluster, p.client = inventory.Inventory{}, nil, nil
	p.status.Inventory, p.status.HeldDeletions, p.status.LastAttempt, p.status.Rollback, p.status.DeployedDigest = nil, nil, nil, nil, ""
	p.again(0)
	return nil
}

// orForget adds the way out to an error about a cluster that may be gone for good.
func (p *pass) orForget(err error) error {
	if fault.Is(err, fault.Waiting) {
		return err
	}
	return fmt.Errorf("%w; if it is gone for good, set the annotation %s to forget:%s", err, v1alpha1.LeaveClusterAnnotation, p.status.Inventory.Name)
}

// reportConnection shows the state of a remote cluster.
func (p *pass) reportConnection() {
	if p.cluster == nil || p.cluster.IsLocal() {
		status.Clear(p.sync, v1alpha1.ConditionClusterConnected)
		return
	}
	switch version, err := p.cluster.Connection(); {
	case err == nil:
		status.Set(p.sync, v1alpha1.ConditionClusterConnected, metav1.ConditionTrue, v1alpha1.ReasonSucceeded,
			fmt.Sprintf("cluster %s runs Kubernetes %s", p.cluster.Name, version))
	case !fault.Is(err, fault.Waiting):
		status.Set(p.sync, v1alpha1.ConditionClusterConnected, metav1.ConditionFalse, v1alpha1.ReasonClusterUnreachable, err.Error())
		p.reportHealth(health.Result{Status: v1alpha1.HealthUnknown, Message: "the cluster cannot be reached"})
	}
}
