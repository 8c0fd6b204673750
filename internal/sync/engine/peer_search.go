package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/chain"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/project"
	"github.com/hawser-cd/hawser/internal/status"
	"github.com/hawser-cd/hawser/internal/sync/ownership"
)

// peerSearch finds the Applications and ApplicationSets that a prune has to wait for, and those
// that cannot tell what they want.
type peerSearch struct {
	p     *pass
	scope peerScope
	all   *census

	// unsettled is set if behind names anything.
	unsettled error
	behind    []string
	found     []foundPeer
	// own are the Sync's Sources, and nearby those of the peers in the scope's namespaces. Each is
	// kept as it was first read, so that what is checked is also what is polled.
	own    []*v1alpha1.Source
	nearby map[types.NamespacedName]*v1alpha1.Source
	// oldBases are the Renders that read another revision of one of our remote bases.
	oldBases []*v1alpha1.Render
}

// foundPeer is a peer whose files are not read yet.
type foundPeer struct {
	ownership.Peer
	folders []folder
	// anywhere says that it may come to deploy any folder.
	anywhere bool
}

// findPeers takes a recent census to tell that a prune must wait. To tell that it need not takes
// one that begins from now on.
func (p *pass) findPeers(ctx context.Context, scope peerScope) (search *peerSearch, err error) {
	if p.preview != nil {
		search = &peerSearch{p: p, scope: scope}
		for _, name := range p.preview.brokenBeside(ctx, p) {
			search.found = append(search.found, foundPeer{Peer: ownership.Peer{Name: name, SameBranch: true, BrokeOnHead: true}})
		}
		return search, nil
	}
	now := time.Now()
	for _, earliest := range []time.Time{now.Add(-censusLife), now} {
		search = &peerSearch{p: p, scope: scope, nearby: map[types.NamespacedName]*v1alpha1.Source{}}
		if search.all, err = p.censuses.at(p.heads).since(earliest, func() (*census, error) { return p.takeCensus(ctx) }); err != nil {
			return nil, err
		}
		if err := search.run(ctx); err != nil {
			return nil, err
		}
		if len(search.behind) > 0 {
			p.memory.awaited.Add(p.renderDigest(), p.heads, time.Now())
			search.unsettled = p.awaitPeer(awaitingCommit, slices.Min(search.behind), search.all.size)
			return search, nil
		}
	}
	p.memory.awaited = chain.Awaited{}
	return search, nil
}

func (s *peerSearch) run(ctx context.Context) (err error) {
	if s.p.render != nil {
		if s.own, err = s.p.chain.Sources(ctx, s.p.render); err != nil {
			return err
		}
	}
	if s.all.uncached != "" {
		s.behind = append(s.behind, s.all.uncached)
	}
	s.addPending(ctx, s.p.key)
	for _, application := range s.all.starting {
		s.addStarting(ctx, application)
	}
	for _, name := range slices.Collect(maps.Keys(s.all.sets)) {
		if err := s.addSet(ctx, name); err != nil {
			return err
		}
	}
	names := sets.New(s.all.troubled...)
	for namespace := range s.scope.namespaces {
		names.Insert(s.all.neighbors[namespace]...)
	}
	for name := range names {
		if err := s.addSync(ctx, name); err != nil {
			return err
		}
	}
	// One laggard is reason enough to wait.
	for i := 0; i < len(s.all.lagging) && len(s.behind) == 0 && err == nil; i++ {
		err = s.addSync(ctx, s.all.lagging[i])
	}
	if err != nil || len(s.behind) > 0 {
		return err
	}
	return s.addBaseUsers(ctx)
}

func (s *peerSearch) addSync(ctx context.Context, name types.NamespacedName) error {
	sync, err := chain.Find[v1alpha1.Sync](ctx, s.p.Cache, name)
	if sync == nil || name == s.p.key || sync.DeletionTimestamp != nil {
		return err
	}
	elsewhere := s.p.isElsewhere(ctx, sync)
	if elsewhere && !s.scope.workloads {
		return nil
	}
	other, err := s.p.lookAt(ctx, sync)
	if err != nil {
		return err
	}
	if other.standing = s.standingOverTime(other); other.lags() {
		s.behind = append(s.behind, name.String())
		return nil
	}
	if elsewhere {
		return nil
	}
	key := keyOfKind(applicationKind, name)
	namespaces := s.managedNamespaces(ctx, s.all.managed[key])
	here := s.isHere(ctx, name.Namespace, sync.Spec.Project, sync.Spec.Destination)
	if here {
		namespaces = namespaces.Union(s.scope.namespaces.Intersection(sets.New(other.namespaces()...)))
	}
	if len(namespaces) > 0 && s.neighborLags(other) {
		s.behind = append(s.behind, name.String())
		return nil
	}
	s.addPending(ctx, name)
	// A Sync that has never rendered may turn out to be a parent, in whichever cluster it deploys.
	mayConcern := here || s.all.managed[key] != nil || other.render != nil && other.render.Status.Recipe == nil
	if peer, failing := s.describe(other); failing && mayConcern && !s.all.isRetired(key, s.p.claims) {
		peer.Namespaces, peer.anywhere = namespaces, s.all.managed[key] != nil
		s.p.waiters.add(client.ObjectKeyFromObject(other.render), s.p.key)
		s.p.waiters.add(name, s.p.key)
		s.found = append(s.found, peer)
	}
	return nil
}

// standingOverTime takes in the commits that have come since this prune began to wait.
func (s *peerSearch) standingOverTime(other sibling) chain.Standing {
	hasRendered := func(heads chain.Heads) bool { return chain.HasRendered(other.render, other.sources, heads) }
	if other.standing == chain.Behind && slices.ContainsFunc(s.p.memory.awaited.Passed(s.p.renderDigest(), time.Now()), hasRendered) {
		return chain.Current
	}
	return other.standing
}

// neighborLags notes the Sources of a Sync that deploys to one of the scope's namespaces, and
// reports whether it has yet to say what it wants at their revisions.
func (s *peerSearch) neighborLags(other sibling) bool {
	// A Sync that a person wrote may wait for its Render or its Source for ever.
	generated := chain.IsGenerated(other.sync)
	if chain.SpecFence(other.sync, other.render) != nil {
		return generated
	}
	for i, source := range other.sources {
		other.sources[i] = s.noteNearby(source)
	}
	switch outcome := status.Outcome(other.render); {
	case slices.ContainsFunc(other.sources, chain.IsFailing):
		return false
	case fault.Is(outcome, fault.Waiting):
		return generated || !slices.Contains(other.sources, nil)
	case outcome != nil:
		return chain.IsRecovering(other.render, other.sources)
	}
	for i, source := range other.sources {
		if _, followed := s.p.heads.Of(source); !followed && !s.isRecent(source, other.render.Status.Recipe, i) {
			return true
		}
	}
	return !other.hasClaimed()
}

func (s *peerSearch) noteNearby(source *v1alpha1.Source) *v1alpha1.Source {
	if source == nil {
		return nil
	}
	name := client.ObjectKeyFromObject(source)
	if s.nearby[name] == nil {
		s.nearby[name] = source
	}
	return s.nearby[name]
}

// isRecent reports whether a recipe has the revision of a Source, or one that the Source has had since it was polled.
func (s *peerSearch) isRecent(source *v1alpha1.Source, recipe *v1alpha1.Recipe, place int) bool {
	return source == nil || recipe != nil && place < len(recipe.Sources) && s.hasHad(source, recipe.Sources[place].Revision)
}

func (s *peerSearch) hasHad(source *v1alpha1.Source, revision string) bool {
	return source.Status.Artifact != nil && source.Status.Artifact.Revision == revision ||
		slices.Contains(s.p.memory.polls.revisions[client.ObjectKeyFromObject(source)], revision)
}

// describe returns a Sync as a peer, if it cannot tell what it wants.
func (s *peerSearch) describe(other sibling) (peer foundPeer, failing bool) {
	if other.render == nil {
		return peer, false
	}
	peer.Peer = ownership.Peer{
		Name: other.name.String(), SameBranch: other.standing != chain.Unrelated, BrokeOnHead: chain.BrokeOn(other.render, other.sources, s.p.heads),
	}
	switch down := slices.IndexFunc(other.sources, chain.IsFailing); {
	case fault.IsFailure(status.Outcome(other.render)):
		peer.BrokenSince = failingSince(other.render)
	case down >= 0:
		peer.BrokenSince = failingSince(other.sources[down])
	case other.claim.Partial:
		peer.BrokenSince = failingSince(other.sync)
	default:
		return peer, false
	}
	for i, source := range other.sources {
		if chain.IsUnreachable(source, other.render.Status.Recipe != nil) {
			peer.State = ownership.Unreachable
		}
		described := describeSource(&other.render.Spec.Sources[i].RenderOptions)
		described.Templated = described.Templated || slices.Contains(other.render.Status.SourceTypes, v1alpha1.ApplicationSourceTypePlugin)
		peer.folders = append(peer.folders, folder{source, described})
	}
	return peer, true
}

// failingSince returns the present time for a failure that is not in the status yet.
func failingSince(object status.Object) time.Time {
	if !fault.IsFailure(status.Outcome(object)) {
		return time.Now()
	}
	return status.Get(object, v1alpha1.ConditionReady).LastTransitionTime.Time
}

// addPending adds the children that a parent has yet to create or update. They hold a prune
// rather than delay it, since the parent may be waiting for the Sync that prunes.
func (s *peerSearch) addPending(ctx context.Context, parent types.NamespacedName) {
	if claimed := s.p.claims.Get(parent); claimed != nil && len(claimed.Pending) > 0 {
		s.p.waiters.add(parent, s.p.key)
		for _, child := range claimed.Pending {
			s.addChild(ctx, child)
		}
	}
}

func (s *peerSearch) addChild(ctx context.Context, child v1alpha1.PendingChild) {
	if peer, concerns := s.describeChild(ctx, child); concerns {
		s.found = append(s.found, peer)
	}
}

func (s *peerSearch) describeChild(ctx context.Context, child v1alpha1.PendingChild) (peer foundPeer, concerns bool) {
	peer.Peer = ownership.Peer{Name: child.Name, State: ownership.Pending, Namespaces: s.scope.namespaces.Intersection(sets.New(child.Destination.Namespace))}
	for _, described := range child.Sources {
		one := folder{PendingSource: described}
		for _, source := range s.own {
			if source != nil && project.NormalizeURL(source.Spec.URL) == project.NormalizeURL(described.URL) && follows(source, described.Revision) {
				one.source, peer.SameBranch = source, true
			}
		}
		peer.folders = append(peer.folders, one)
	}
	namespace, _, _ := strings.Cut(child.Name, "/")
	return peer, (peer.SameBranch || len(peer.Namespaces) > 0) && s.isHere(ctx, namespace, child.Project, child.Destination)
}

// follows reports whether a targetRevision may mean the branch of a Source. Which branch HEAD is
// shows only in a Source that follows it, so the usual names stand for it.
func follows(source *v1alpha1.Source, revision string) bool {
	artifact := source.Status.Artifact
	if revision == source.Spec.Revision || artifact == nil {
		return revision == source.Spec.Revision
	}
	branch := strings.TrimPrefix(artifact.Ref, "refs/heads/")
	return revision == artifact.Ref || revision == branch || revision == "" && (branch == "main" || branch == "master")
}

// addStarting waits for an Application whose Render and Sync are about to get a new spec.
func (s *peerSearch) addStarting(ctx context.Context, application *v1alpha1.Application) {
	name := client.ObjectKeyFromObject(application)
	peer, concerns := s.describeChild(ctx, describeChild(name.String(), &application.Spec))
	switch failing := fault.IsFailure(status.Outcome(application)); {
	case failing && concerns:
		s.p.waiters.add(name, s.p.key)
		s.found = append(s.found, peer)
	case !failing && (concerns || peer.SameBranch && s.scope.workloads):
		s.behind = append(s.behind, name.String())
	}
}

// addSet waits for an ApplicationSet that may still make an Application, or adds it as a peer if it fails.
func (s *peerSearch) addSet(ctx context.Context, name types.NamespacedName) error {
	set, key := s.all.sets[name], keyOfKind(setKind, name)
	outcome := status.Outcome(set)
	if set.DeletionTimestamp != nil || outcome != nil && fault.Of(outcome).Reason == v1alpha1.ReasonNotPermitted {
		return nil
	}
	peer := foundPeer{anywhere: true, Peer: ownership.Peer{Name: setKind + " " + name.String(), Namespaces: s.managedNamespaces(ctx, s.all.managed[key])}}
	if template := &set.Spec.Template.Spec; s.scope.namespaces.Has(template.Destination.Namespace) && s.isCluster(ctx, template.Project, template.Destination) {
		peer.Namespaces.Insert(template.Destination.Namespace)
	}
	lags, err := s.addGeneratorSources(ctx, set, &peer)
	concerns := peer.SameBranch || len(peer.Namespaces) > 0
	switch {
	case fault.IsFailure(outcome) || peer.State == ownership.Unreachable:
		if peer.BrokenSince = failingSince(set); concerns && !s.all.isRetired(key, s.p.claims) {
			s.found = append(s.found, peer)
		}
	case lags, isGenerating(set) && (concerns || s.all.managed[key] == nil):
		s.behind = append(s.behind, peer.Name)
	}
	return err
}

// isGenerating is false for a set that waits only for its rollout.
func isGenerating(set *v1alpha1.ApplicationSet) bool {
	return set.Status.ObservedGeneration != set.Generation ||
		status.Outcome(set) != nil && !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionResourcesUpToDate)
}

func (s *peerSearch) addGeneratorSources(ctx context.Context, set *v1alpha1.ApplicationSet, peer *foundPeer) (lags bool, err error) {
	for _, used := range set.Status.GeneratorSources {
		source, err := chain.Find[v1alpha1.Source](ctx, s.p.Cache, client.ObjectKey{Namespace: set.Namespace, Name: used.Name})
		if err != nil {
			return false, err
		}
		if head, followed := s.p.heads.Of(source); followed {
			peer.SameBranch, lags = true, lags || head != used.Revision
		} else if source != nil && len(peer.Namespaces) > 0 {
			source = s.noteNearby(source)
			lags = lags || !chain.IsFailing(source) && !s.hasHad(source, used.Revision)
			if chain.IsUnreachable(source, used.Revision != "") {
				peer.State = ownership.Unreachable
			}
		}
	}
	return lags, nil
}

// addBaseUsers waits for the Renders that share a remote base with this one, since one commit to
// the base can remove a workload from each. No Source tells them of it.
func (s *peerSearch) addBaseUsers(ctx context.Context) error {
	if !s.scope.workloads || s.scope.cascade || s.p.render == nil {
		return nil
	}
	for _, base := range remoteBases(s.p.render.Status.Recipe) {
		for _, name := range s.all.baseUsers[base.Reference] {
			sync, err := chain.Find[v1alpha1.Sync](ctx, s.p.Cache, name)
			if err != nil {
				return err
			}
			if sync != nil && name != s.p.key {
				if err := s.addBaseUser(ctx, sync, base); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *peerSearch) addBaseUser(ctx context.Context, sync *v1alpha1.Sync, base v1alpha1.ExternalInput) error {
	other, err := s.p.lookAt(ctx, sync)
	switch {
	case err != nil || other.render == nil || fault.IsFailure(status.Outcome(other.render)):
	case !slices.Contains(remoteBases(other.render.Status.Recipe), base):
		s.oldBases = append(s.oldBases, other.render)
	case !other.hasClaimed():
		s.behind = append(s.behind, other.name.String())
	}
	return err
}

// managedNamespaces returns those of the scope to which the Applications below a parent or set deploy.
func (s *peerSearch) managedNamespaces(ctx context.Context, managed destinations) sets.Set[string] {
	namespaces := sets.New[string]()
	for namespace := range s.scope.namespaces {
		for destination := range managed[namespace] {
			if s.isCluster(ctx, s.p.sync.Spec.Project, destination) {
				namespaces.Insert(namespace)
				break
			}
		}
	}
	return namespaces
}

// isHere reports whether an Application in some namespace and project may deploy to this cluster.
// A tenant must not be able to hold the prunes of a namespace that its project refuses it.
func (s *peerSearch) isHere(ctx context.Context, namespace, projectName string, destination v1alpha1.ApplicationDestination) bool {
	if !s.isCluster(ctx, projectName, destination) {
		return false
	}
	policy, err := s.p.Projects.For(ctx, namespace, projectName)
	if err != nil {
		// In the manager's namespace this may be a typo by an administrator.
		return namespace == s.p.Settings.Namespace
	}
	return policy.PermitDestination(s.p.cluster.Identity(), destination.Namespace) == nil
}

// isCluster also holds for a cluster that is not registered, which may be this one with a typo.
func (s *peerSearch) isCluster(ctx context.Context, projectName string, destination v1alpha1.ApplicationDestination) bool {
	if ours := s.p.sync.Spec.Destination; destination.Server == ours.Server && destination.Name == ours.Name && !s.p.leaving {
		return true
	}
	owner, _ := project.BaselineOwner(projectName)
	theirs, err := s.p.Clusters.Get(ctx, owner, destination)
	return err != nil || theirs.Server == s.p.cluster.Server
}

// isElsewhere reports whether a Sync works on another remote cluster, whose troubles must not hold a
// prune here. One on the manager's own cluster may be a parent, and always counts.
func (p *pass) isElsewhere(ctx context.Context, other *v1alpha1.Sync) bool {
	destination, ours := other.Spec.Destination, p.sync.Spec.Destination
	if destination.Server == ours.Server && destination.Name == ours.Name {
		return false
	}
	theirs, err := p.clusterOf(ctx, other, destination)
	return err == nil && !theirs.IsLocal() && theirs.Server != p.cluster.Server
}
