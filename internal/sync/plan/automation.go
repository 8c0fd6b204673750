package plan

import (
	"slices"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

// Situation is what automation knows after a comparison.
type Situation struct {
	Automated, SelfHeal bool
	// Target is what the manifests and the spec now ask for. Last is the last whole sync, if any.
	Target v1alpha1.SyncAttempt
	Last   *v1alpha1.SyncAttempt
	// Wanted counts the objects that are no hooks. Differing of them are not in sync, and
	// Unapplied of those this Sync never wrote, as when another Sync has just let go of them.
	Wanted, Differing, Unapplied int
	// Prunable counts the leftovers that may go now.
	Prunable int
	// Approved says that a person released some of those.
	Approved bool
	// NamespaceStale says that managedNamespaceMetadata changed.
	NamespaceStale bool
}

// Decision is what automation does next.
type Decision int

// The decisions of automation.
const (
	// Rest does nothing.
	Rest Decision = iota
	// Accept records the target as reached, since a sync would change nothing.
	Accept
	// SyncAll runs a whole sync with its hooks.
	SyncAll
	// Repair writes only the objects that need it, with no hooks.
	Repair
)

// Decide says what automation does next.
func Decide(s Situation) Decision {
	switch {
	case s.Automated && s.isNewTarget():
		if s.Differing > 0 || s.Prunable > 0 || s.NamespaceStale || s.hooksAreDue() {
			return SyncAll
		}
		return Accept
	case s.Last != nil && s.Last.Failure != "" && !s.Approved:
		// A prune could take what the failed sync was to replace.
		return Rest
	case s.Prunable > 0, s.Automated && s.Unapplied > 0, s.Automated && s.SelfHeal && s.Differing > 0:
		return Repair
	default:
		return Rest
	}
}

func (s Situation) isNewTarget() bool {
	return s.Last == nil || s.Last.Unfinished ||
		s.Last.ManifestDigest != s.Target.ManifestDigest || s.Last.PolicyDigest != s.Target.PolicyDigest ||
		s.Last.GeneratedDigest != s.Target.GeneratedDigest || s.rotates() ||
		// Any new commit gives a failed sync another chance.
		s.Last.Failure != "" && !slices.Equal(s.Last.Revisions, s.Target.Revisions)
}

func (s Situation) hooksAreDue() bool {
	if s.Last == nil {
		// Objects that are all in place were deployed by an earlier life of this Sync, hooks and all.
		return s.Wanted == 0 && s.Target.HookDigest != ""
	}
	return s.Last.Failure != "" || s.Last.Unfinished || s.Last.HookDigest != s.Target.HookDigest || s.rotates()
}
