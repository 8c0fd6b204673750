package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

var (
	phaseFields    = []string{"phase", "state", "status", "health"}
	errorFields    = []string{"failureMessage", "failureReason", "errorMessage", "error"}
	scheduledWords = wordSet(`cron schedule scheduled`)
	// byUrgency orders what the parts of one status say. An object that is paused is also not ready.
	byUrgency = []v1alpha1.HealthStatusCode{
		"", v1alpha1.HealthHealthy, v1alpha1.HealthProgressing, v1alpha1.HealthSuspended, v1alpha1.HealthDegraded,
	}
)

// byConventions judges a kind that has no rule, by kstatus and by the words that operators use in a status.
// An object with no status has no check, because nothing says that it will ever get one.
func byConventions(object fields) Result {
	status := object.child("status")
	if len(status) == 0 {
		return Result{}
	}
	if paused := pausedBySpec(object); paused.Status != "" {
		return paused
	}
	if isStale(object) {
		return notObserved
	}
	result := mostUrgent(slices.Concat(conditionResults(status), attachmentResults(status), phaseResults(object), fieldResults(object)))
	if result.Status == "" || result.Status == v1alpha1.HealthHealthy && len(status.list("conditions")) == 0 {
		result = mostUrgent(append(partPhaseResults(status), result))
	}
	switch {
	case result.Status == v1alpha1.HealthHealthy:
		return healthy
	case result.Status != "":
		return result
	case len(status.list("conditions")) > 0 || status.get("observedGeneration") != nil:
		return healthy
	default:
		return Result{}
	}
}

// mostUrgent returns the first of the most urgent results.
func mostUrgent(results []Result) Result {
	var chosen Result
	for _, result := range results {
		if slices.Index(byUrgency, result.Status) > slices.Index(byUrgency, chosen.Status) {
			chosen = result
		}
	}
	return chosen
}

// pausedBySpec leaves out schedules: like a suspended CronJob, a suspended schedule has nothing to wait for.
func pausedBySpec(object fields) Result {
	for _, name := range []string{"paused", "pause", "suspend", "suspended"} {
		if object.flag("spec", name) && !phraseOf(object.text("kind")).affirms(scheduledWords) {
			return suspended("spec." + name + " is true")
		}
	}
	return Result{}
}

// attachmentResults reads the conditions that routes and policies of the Gateway API have for each parent.
func attachmentResults(status fields) []Result {
	var results []Result
	for _, list := range []string{"parents", "ancestors"} {
		for parent := range status.items(list) {
			results = append(results, conditionResults(parent)...)
		}
	}
	return results
}

func phaseResults(object fields) []Result {
	status, kind := object.child("status"), phraseOf(object.text("kind"))
	oneShot := oneShotWords.Has(kind.last()) && !kind.affirms(scheduledWords)
	var results []Result
	for _, name := range phaseFields {
		result := phaseResult(status, name)
		if oneShot && phraseOf(status.text(name)).last() == "running" {
			result.Status = v1alpha1.HealthProgressing
		}
		results = append(results, result)
		for _, inner := range phaseFields {
			results = append(results, phaseResult(status.child(name), inner))
		}
	}
	return results
}

// partPhaseResults reads fields such as provisioningState and syncStatus.
func partPhaseResults(status fields) []Result {
	var results []Result
	for _, name := range slices.Sorted(maps.Keys(status)) {
		if words := phraseOf(name); len(words) > 1 && slices.Contains(phaseFields, words.last()) {
			results = append(results, phaseResult(status, name))
			for _, inner := range phaseFields {
				results = append(results, phaseResult(status.child(name), inner))
			}
		}
	}
	return results
}

func phaseResult(owner fields, name string) Result {
	phase := owner.text(name)
	if phase == "" {
		return Result{}
	}
	message := fmt.Sprintf("its %s is %s", name, phase)
	if explanation := owner.explanation(); explanation != "" {
		message += ": " + explanation
	}
	return Result{phraseOf(phase).meaning(), message}
}

// fieldResults reads errors, readiness flags and replica counts.
func fieldResults(object fields) []Result {
	status := object.child("status")
	var results []Result
	for _, name := range errorFields {
		if message := strings.TrimSpace(cmp.Or(status.text(name), status.text(name, "message"))); message != "" {
			results = append(results, degraded(message))
		}
	}
	for _, name := range []string{"ready", "readyToUse"} {
		if ready, isFlag := status.get(name).(bool); isFlag && ready {
			results = append(results, healthy)
		} else if isFlag {
			results = append(results, progressing("status."+name+" is false"))
		}
	}
	wanted := object.number("spec", "replicas")
	for _, name := range []string{"readyReplicas", "availableReplicas"} {
		if count := status.number(name); status.get(name) != nil && count < wanted {
			results = append(results, progressing(fmt.Sprintf("status.%s is %d of %d", name, count, wanted)))
		}
	}
	return results
}
