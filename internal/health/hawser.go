package health

import "github.com/hawser-cd/hawser/api/v1alpha1"

// currentReady returns the Ready condition of one of Hawser's kinds, or nil if it is out of date.
func currentReady(object fields) fields {
	ready := object.condition(v1alpha1.ConditionReady)
	if ready.number("observedGeneration") != object.number("metadata", "generation") {
		return nil
	}
	return ready
}

// link judges a Source, a Render, an AppProject or an ApplicationSet.
func link(object fields) Result {
	switch ready := currentReady(object); {
	case ready == nil:
		return notObserved
	case ready.isTrue():
		return healthy
	case object.condition(v1alpha1.ConditionStalled).isTrue():
		return degraded(ready.explanation())
	default:
		return progressing(ready.explanation())
	}
}

// deployer judges an Application or a Sync. It gives Ready's reason and not its message, which
// names a revision and so would rewrite the parent's status on every commit.
func deployer(object fields) Result {
	ready := currentReady(object)
	switch {
	case ready == nil:
		return notObserved
	case ready.isTrue():
		return healthy
	}
	reason := ready.text("reason")
	return Result{Status: OfUnready(reason), Message: "it is not Ready: " + reason}
}

// OfUnready returns the health of an Application or a Sync that is not Ready for a reason.
func OfUnready(reason string) v1alpha1.HealthStatusCode {
	switch reason {
	case v1alpha1.ReasonAwaitingSync, v1alpha1.ReasonSuspended, v1alpha1.ReasonRolledBack:
		return v1alpha1.HealthSuspended
	case v1alpha1.ReasonSyncFailed, v1alpha1.ReasonDegraded:
		return v1alpha1.HealthDegraded
	default:
		return v1alpha1.HealthProgressing
	}
}
