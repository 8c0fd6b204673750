package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/chain"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/status"
	"github.com/hawser-cd/hawser/internal/sync/inventory"
)

const (
	// settleInterval is how often a prune looks whether the other Renders have seen its commit.
	settleInterval = 250 * time.Millisecond
	lagPatience    = 3 * time.Second
)

// claim is what one Sync wants, as far as its project permits.
type claim struct {
	// seen is the manifestDigest of the Render that the claim answers.
	seen   string
	server string
	keys   map[inventory.Key]struct{}
	// namespaces are those that hold one of the keys.
	namespaces map[string]struct{}
}

func newClaim(seen, server string) *claim {
	return &claim{seen: seen, server: server, keys: map[inventory.Key]struct{}{}, namespaces: map[string]struct{}{}}
}

func (c *claim) add(key inventory.Key) {
	c.keys[key], c.namespaces[key.Namespace] = struct{}{}, struct{}{}
}

func (c *claim) wants(server string, key inventory.Key) bool {
	_, wanted := c.keys[key]
	return wanted && c.server == server
}

// claims holds the claim of every Sync that has been reconciled. A claim is never changed, only replaced.
type claims struct {
	mu     sync.RWMutex
	bySync map[types.NamespacedName]*claim
}

func (c *claims) get(name types.NamespacedName) *claim {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.bySync[name]
}

func (c *claims) set(name types.NamespacedName, claimed *claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySync == nil {
		c.bySync = map[types.NamespacedName]*claim{}
	}
	c.bySync[name] = claimed
}

func (c *claims) drop(name types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.bySync, name)
}

// needer returns a Sync that wants an object, or one inside it. Only the latter may be asker itself.
func (c *claims) needer(asker types.NamespacedName, server string, key inventory.Key) (name types.NamespacedName, inside bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for other, claimed := range c.bySync {
		_, occupies := claimed.namespaces[key.Name]
		occupies = occupies && claimed.server == server && key.GroupKind() == inventory.NamespaceKind
		wants := other != asker && claimed.wants(server, key)
		// The least name, so that the message holds still.
		if (wants || occupies) && (name.Name == "" || other.String() < name.String()) {
			name, inside = other, !wants
		}
	}
	return name, inside
}

// claim publishes what the manifests hold. If some could not be placed, all that was wanted before still is.
func (p *pass) claim(c *comparison, complete bool) {
	claimed := newClaim(p.renderDigest(), p.cluster.Server)
	if !complete {
		claimed = p.lastKnownClaim(claimed.seen)
	}
	for key, w := range c.byKey {
		if !w.options.Skip {
			claimed.add(key)
		}
	}
	p.publish(claimed)
}

// settleClaim tells the other Syncs that this one has had its look, even if it learned nothing.
func (p *pass) settleClaim() {
	known := p.claims.get(p.key)
	switch {
	case p.current != nil:
	case !fault.Is(p.unavailable, fault.Waiting), p.leaving, chain.SpecFence(p.sync, p.render) != nil:
		p.publish(p.lastKnownClaim(p.renderDigest()))
	case known == nil:
		p.publish(p.lastKnownClaim(""))
	}
}

// lastKnownClaim returns a copy of the claim, or after a restart what the status tells of it.
func (p *pass) lastKnownClaim(seen string) *claim {
	if known := p.claims.get(p.key); known != nil && known.server != "" {
		return &claim{seen: seen, server: known.server, keys: maps.Clone(known.keys), namespaces: maps.Clone(known.namespaces)}
	}
	claimed := newClaim(seen, "")
	if p.status.Inventory != nil {
		claimed.server = p.status.Inventory.Server
	} else if p.cluster != nil {
		claimed.server = p.cluster.Server
	}
	for key := range p.inventory {
		claimed.add(key)
	}
	for _, resource := range p.status.Resources {
		claimed.add(inventory.KeyOf(resource.ObjectReference))
	}
	return claimed
}

func (p *pass) publish(claimed *claim) {
	known := p.claims.get(p.key)
	p.claims.set(p.key, claimed)
	if known == nil || known.seen != claimed.seen || !maps.Equal(known.keys, claimed.keys) {
		p.Changed(p.key)
	}
}

func (p *pass) renderDigest() string {
	if p.render == nil {
		return ""
	}
	return p.render.Status.ManifestDigest
}

// refusal says why a live object may not be taken from its owner, or is empty if it may.
func (p *pass) refusal(ctx context.Context, s *slot) string {
	if s.live == nil || s.live.Owner == (inventory.Owner{}) || p.owns(s) {
		return ""
	}
	owner := s.live.Owner
	if owner.Installation != p.owner.Installation {
		if entry := p.inventory[s.key]; owner.Sync == p.key && entry != nil && entry.UID != "" && entry.Is(s.live.UID) {
			return "" // the installation was renamed
		}
		return fmt.Sprintf("%s belongs to %s of the Hawser installation %q; remove its annotation %s to take it over",
			s.key, owner.Sync, owner.Installation, v1alpha1.OwnerAnnotation)
	}
	p.waiters.add(owner.Sync, p.key)
	other, err := chain.Find[v1alpha1.Sync](ctx, p.Cache, owner.Sync)
	if err == nil && other == nil {
		return ""
	}
	if claimed := p.claims.get(owner.Sync); claimed != nil && !claimed.wants(claimed.server, s.key) {
		return "" // in any cluster, since it may reach this one under another URL
	}
	return fmt.Sprintf("%s belongs to %s, which still wants it; remove it from one of the two", s.key, owner.Sync)
}

// siblings tells how the other Syncs stand towards our commit. unsettled is set while one has not
// said what it wants at it. broken names the Renders that failed on it and have not recovered.
func (p *pass) siblings(ctx context.Context) (broken []string, unsettled, err error) {
	syncs := &v1alpha1.SyncList{}
	if err := p.Cache.List(ctx, syncs, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, fmt.Errorf("listing the other Syncs: %w", err)
	}
	var behind []string
	for i := range syncs.Items {
		other := &syncs.Items[i]
		name := client.ObjectKeyFromObject(other)
		if name == p.key || other.DeletionTimestamp != nil {
			continue
		}
		standing, render, err := p.standing(ctx, other)
		if err != nil {
			return nil, nil, err
		}
		claimed := p.claims.get(name)
		switch {
		case standing == chain.Broken:
			broken = append(broken, client.ObjectKeyFromObject(render).String())
			p.waiters.add(client.ObjectKeyFromObject(render), p.key)
		case standing == chain.Behind, claimed == nil, standing == chain.Current && claimed.seen != render.Status.ManifestDigest:
			behind = append(behind, name.String())
		}
	}
	slices.Sort(broken)
	if len(behind) > 0 {
		unsettled = p.awaitSibling(slices.Min(behind))
	}
	return slices.Compact(broken), unsettled, nil
}

// awaitSibling names a laggard only once it has lagged for a while, since each new message is a write.
func (p *pass) awaitSibling(name string) error {
	if p.memory.laggard != name {
		p.memory.laggard, p.memory.laggingSince = name, p.Now()
	}
	if p.Now().Sub(p.memory.laggingSince) < lagPatience {
		p.again(settleInterval)
		name = "the other Applications"
	} else {
		p.again(lagPatience)
	}
	return fault.Wait(v1alpha1.ReasonProgressing, "waiting for %s to see this commit", name)
}

func (p *pass) standing(ctx context.Context, other *v1alpha1.Sync) (chain.Standing, *v1alpha1.Render, error) {
	render, err := p.chain.Render(ctx, other)
	if err != nil || render == nil {
		return chain.Unrelated, nil, err
	}
	sources, err := p.chain.Sources(ctx, render)
	if err != nil {
		return chain.Unrelated, nil, err
	}
	standing := chain.StandingOf(render, sources, p.heads)
	// A Render that holds a prune goes on holding it over later commits, until it is mended.
	held := p.status.HeldDeletions
	if held != nil && slices.Contains(held.BrokenRenders, client.ObjectKeyFromObject(render).String()) && status.Outcome(render) != nil {
		standing = chain.Broken
	}
	return standing, render, nil
}
