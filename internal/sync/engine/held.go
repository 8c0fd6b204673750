package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/chain"
	"github.com/hawser-cd/hawser/internal/status"
	"github.com/hawser-cd/hawser/internal/sync/dependents"
	"github.com/hawser-cd/hawser/internal/sync/inventory"
	"github.com/hawser-cd/hawser/internal/sync/plan"
)

const (
	// heldListed is how many held deletions the condition names. The inventory has them all.
	heldListed = 30
	// dependentsListed is how many dependents of one held object the status names.
	dependentsListed = 20
	// maxHeldList leaves room in the condition for how to approve.
	maxHeldList = 6 << 10
)

// guardState is what the deletion guard knows during one pass.
type guardState struct {
	// finder is set by connect.
	finder *dependents.Finder
	// unattended says that no person started or confirmed the cascade.
	unattended bool
	// propagation is set in the cascade of a deleted Sync.
	propagation metav1.DeletionPropagation
	// approval is nil unless a person confirmed this cascade beforehand.
	approval *plan.CascadeApproval
	// heldChildren says which descendants hold the cascade up, if any do.
	heldChildren string
}

func (g *guardState) propagationFor(l *leftover) metav1.DeletionPropagation {
	return cmp.Or(g.propagation, l.facts.Options.Propagation)
}

// approves reports whether a person confirmed the loss of an object and of all its dependents.
func (g *guardState) approves(l *leftover) bool {
	return g.approval != nil && g.approval.Covers(l.key.String(), l.live.UID) &&
		!slices.ContainsFunc(l.dependents, func(dependent dependents.Dependent) bool { return !g.approval.Covers(dependent.Name, dependent.UID) })
}

// findData fills in the facts about the data that would be lost with a leftover.
func (p *pass) findData(ctx context.Context, c *comparison, l *leftover) (err error) {
	if p.pollsSiblings(c) {
		return nil
	}
	if l.dependents, err = p.guard.finder.Of(ctx, l.key, l.live.UID, p.guard.propagationFor(l)); err != nil {
		return err
	}
	l.facts.HoldsData = (dependents.IsVolume(l.key) || len(l.dependents) > 0) && !p.guard.approves(l)
	l.facts.Grown = hasUnlisted(p.status.HeldDeletions, l.key, l.dependents)
	return nil
}

// pollsSiblings reports whether an operation is waiting for other Syncs. It then looks often and deletes nothing, so lists are put off.
func (p *pass) pollsSiblings(c *comparison) bool {
	return c.unsettled != nil && p.running() != nil && !c.dryRun
}

// listedNames returns the names of some dependents as the status stores them.
func listedNames(found []dependents.Dependent) []string {
	names := dependents.Names(found)
	if len(names) > dependentsListed {
		return append(names[:dependentsListed], fmt.Sprintf("and %d more", len(names)-dependentsListed))
	}
	return names
}

// hasUnlisted reports whether an object has a dependent that was not shown for approval.
func hasUnlisted(held *v1alpha1.HeldDeletions, key inventory.Key, found []dependents.Dependent) bool {
	return slices.ContainsFunc(listedNames(found), func(name string) bool {
		return held == nil || !slices.Contains(held.Dependents[key.String()], name)
	})
}

// showHeld records which deletions wait for approval. When the list grows, earlier approvals lapse.
func (p *pass) showHeld(c *comparison, broken []string) {
	next, grew := v1alpha1.HeldDeletions{BrokenRenders: broken}, false
	if held := p.status.HeldDeletions; held != nil {
		next.Since, next.SpentApproval = held.Since, held.SpentApproval
		if p.running() != nil {
			next.Recreations, next.Count = held.Recreations, int32(len(held.Recreations))
		}
		for _, reference := range next.Recreations {
			key := inventory.KeyOf(reference)
			setDependents(&next, key, held.Dependents[key.String()])
		}
	}
	for _, l := range c.leftovers {
		entry := p.inventory[l.key]
		if !l.verdict.Released {
			grew = grew || l.verdict.Hold != "" && (entry.Hold == "" || l.facts.Grown)
			entry.Hold = l.verdict.Hold
		}
		if entry.Hold != "" {
			next.Count++
			setDependents(&next, l.key, listedNames(l.dependents))
		}
	}
	if grew || p.status.HeldDeletions == nil {
		p.lapseApprovals(&next)
	}
	p.setHeld(&next)
}

func (p *pass) lapseApprovals(held *v1alpha1.HeldDeletions) {
	held.Since, held.SpentApproval = p.now(), p.sync.Annotations[v1alpha1.DeletionApprovedAnnotation]
}

func (p *pass) setHeld(held *v1alpha1.HeldDeletions) {
	if p.status.HeldDeletions = held; held.Count == 0 {
		p.status.HeldDeletions = nil
	}
}

func setDependents(held *v1alpha1.HeldDeletions, key inventory.Key, names []string) {
	if len(names) == 0 {
		return
	}
	if held.Dependents == nil {
		held.Dependents = map[string][]string{}
	}
	held.Dependents[key.String()] = names
}

// findHeldChildren notes the child Applications, sets and Syncs whose own cascades wait for approval.
func (p *pass) findHeldChildren(ctx context.Context) error {
	var children []status.Object
	for stored := range p.inventory {
		key := p.actingAs(stored)
		if !p.isChild(key) && !p.isSet(key) || p.isSelf(key) {
			continue
		}
		name := types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
		p.waiters.add(name, p.key)
		child, err := findDeployer(ctx, p.Cache, key.Kind, name)
		if err != nil {
			return fmt.Errorf("reading %s: %w", key, err)
		}
		if child != nil {
			children = append(children, child)
		}
	}
	p.guard.heldChildren = chain.HeldChildren(children)
	return nil
}

// heldReason is that of the condition DeletionHeld.
func (p *pass) heldReason() string {
	if p.status.HeldDeletions == nil {
		return v1alpha1.ReasonChildDeletionHeld
	}
	return v1alpha1.ReasonDeletionHeld
}

// heldMessage says what waits for approval and how to give it, or is empty.
func (p *pass) heldMessage() string {
	held := p.status.HeldDeletions
	if held == nil {
		return p.guard.heldChildren
	}
	list := describeHeld(held, p.inventory)
	if list == "" {
		return ""
	}
	message := fmt.Sprintf("%s held: %s. To approve, set the annotation %s to the present time, not before %s",
		counted(int(held.Count), "deletion"), list, v1alpha1.DeletionApprovedAnnotation, held.Since.UTC().Format(time.RFC3339))
	if given := p.sync.Annotations[v1alpha1.DeletionApprovedAnnotation]; given != "" && !plan.Approved(given, held) {
		message += fmt.Sprintf("; its value %q is older than this list, or no RFC 3339 time", given)
	}
	if p.guard.heldChildren != "" {
		message += ". Besides, " + p.guard.heldChildren
	}
	return message
}

func describeHeld(held *v1alpha1.HeldDeletions, objects inventory.Inventory) string {
	byReason := map[v1alpha1.HoldReason][]string{}
	add := func(reason v1alpha1.HoldReason, key inventory.Key, purpose string) {
		text := key.String() + purpose
		if names := held.Dependents[key.String()]; len(names) > 0 {
			text += " [with " + strings.Join(names, ", ") + "]"
		}
		byReason[reason] = append(byReason[reason], text)
	}
	for _, reference := range held.Recreations {
		add(v1alpha1.HoldData, inventory.KeyOf(reference), " in order to recreate it")
	}
	for _, key := range objects.Keys() {
		if reason := objects[key].Hold; reason != "" {
			add(reason, key, "")
		}
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		why := plan.HoldMessage(reason)
		if reason == v1alpha1.HoldBrokenRender {
			why += ": " + status.List(held.BrokenRenders, listed, ", ")
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", status.Cut(status.List(byReason[reason], heldListed, ", "), maxHeldList/len(byReason)), why))
	}
	return strings.Join(parts, "; ")
}
