package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

var (
	// A condition of one of these types sums up the whole object.
	summaryTypes = wordSet(`ready available healthy succeeded`)
	// A condition of one of these types gives a controller's decision, so False means refused and not "not yet".
	decisionTypes = wordSet(`Accepted Admitted Approved Valid Validated Synced Succeeded Success Reconciled ReconcileSuccess ResolvedRefs`)
	// With one of these words, a condition type is still about the whole object, as ReconcileError is.
	wholeObjectWords = wordSet(`reconcile reconciliation sync apply spec config configuration install upgrade update release
		resource resources cluster refs is has in not`)
	// A condition of one of these types is True while the controller works.
	activityTypes = wordSet(`pending progress progressing reconciling issuing creating provisioning initializing installing
		starting updating upgrading deploying rolling scaling resizing restarting deleting terminating waiting recoverable`)
	// These are False on many objects that work, such as one that is idle or has no end.
	optionalTypes = wordSet(`active running complete completed finished done`)
)

// condition is one entry of a list of conditions.
type condition struct {
	fields
	name phrase
	// status is "true", "false" or "unknown".
	status string
}

// readConditions returns the newest condition of each type, since some controllers keep a history.
func readConditions(owner fields) []condition {
	var conditions []condition
	for entry := range owner.items("conditions") {
		next := condition{entry, phraseOf(entry.text("type")), strings.ToLower(fmt.Sprint(entry.get("status")))}
		switch i := slices.IndexFunc(conditions, func(c condition) bool { return c.text("type") == entry.text("type") }); {
		case i < 0:
			conditions = append(conditions, next)
		case entry.text("lastTransitionTime") >= conditions[i].text("lastTransitionTime"):
			conditions[i] = next
		}
	}
	return conditions
}

func (c condition) isSummary() bool { return len(c.name) == 1 && summaryTypes.Has(c.name[0]) }

// isAboutAPart is true of BackupReady, and false of Ready and ReconcileError.
func (c condition) isAboutAPart() bool {
	return len(slices.DeleteFunc(slices.Clone(c.name), wholeObjectWords.Has)) > 1
}

func (c condition) result() Result {
	message := fmt.Sprintf("its condition %s is %v", c.text("type"), c.get("status"))
	if explanation := c.explanation(); explanation != "" {
		message += ": " + explanation
	}
	return Result{c.meaning(), message}
}

// meaning returns the health that the condition stands for, or "" if it says nothing about health.
func (c condition) meaning() v1alpha1.HealthStatusCode {
	switch holds := c.status == "true"; {
	case c.name.saysFailed():
		return onlyIf(holds, v1alpha1.HealthDegraded)
	case c.name.affirms(pausedWords):
		return onlyIf(holds, v1alpha1.HealthSuspended)
	case c.name.denies(successWords):
		return onlyIf(holds, cmp.Or(c.cause(), v1alpha1.HealthProgressing))
	case activityTypes.Has(c.name.last()), len(c.name) == 2 && activityTypes.Has(c.name[0]) && len(c.name[1]) <= len("down"):
		return c.meaningOfActivity()
	case holds:
		return onlyIf(c.name.affirms(successWords), v1alpha1.HealthHealthy)
	case c.status == "false" && decisionTypes.Has(c.text("type")):
		return cmp.Or(c.cause(), v1alpha1.HealthDegraded)
	case c.name.affirms(successWords) && !optionalTypes.Has(c.name.last()):
		return cmp.Or(c.cause(), v1alpha1.HealthProgressing)
	default:
		return onlyIf(c.status == "false" && phraseOf(c.text("reason")).saysFailed(), v1alpha1.HealthDegraded)
	}
}

// meaningOfActivity allows for a Deployment's Progressing, which operators copy. It stays True after a
// rollout, and turns False when the rollout fails.
func (c condition) meaningOfActivity() v1alpha1.HealthStatusCode {
	reason := phraseOf(c.text("reason"))
	if c.status == "true" {
		return onlyIf(!successWords.Has(reason.last()) || c.text("type") != "Progressing", v1alpha1.HealthProgressing)
	}
	return onlyIf(reason.saysFailed(), v1alpha1.HealthDegraded)
}

// cause says why a condition is not met: by its reason, or else by its message. It is "" if neither tells.
func (c condition) cause() v1alpha1.HealthStatusCode {
	cause := phraseOf(c.text("reason")).meaning()
	if cause == "" || cause == v1alpha1.HealthHealthy {
		message := phraseOf(c.text("message"))
		cause = cmp.Or(onlyIf(message.saysFailed(), v1alpha1.HealthDegraded), onlyIf(message.affirms(pendingWords), v1alpha1.HealthProgressing))
	}
	if cause == v1alpha1.HealthDegraded && (c.status == "unknown" || c.text("severity") == "Info") {
		return v1alpha1.HealthProgressing
	}
	return cause
}

// conditionResults returns what a list of conditions says. Once a summary such as Ready is True,
// conditions about a part of the object no longer count.
func conditionResults(owner fields) []Result {
	conditions := readConditions(owner)
	summedUp := slices.ContainsFunc(conditions, func(c condition) bool { return c.isSummary() && c.status == "true" })
	var results []Result
	for _, c := range conditions {
		switch {
		case c.isSummary():
			results = slices.Insert(results, 0, c.result())
		case !summedUp || !c.isAboutAPart():
			results = append(results, c.result())
		}
	}
	return results
}

func onlyIf(holds bool, status v1alpha1.HealthStatusCode) v1alpha1.HealthStatusCode {
	if holds {
		return status
	}
	return ""
}
