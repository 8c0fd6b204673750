// Package version chooses among semantic versions.
package version

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// IsExact reports whether text is one version, such as v1.2.3 or 1.2.
func IsExact(text string) bool {
	_, err := semver.NewVersion(text)
	return err == nil
}

// IsRange reports whether text is a range such as 1.x or ^1.2, and not one version.
func IsRange(text string) bool {
	_, err := semver.NewConstraint(text)
	return err == nil && !IsExact(text)
}

// Highest returns the highest of the candidates within a range, as it was spelled.
// Candidates that are not versions do not count, and their order does not matter.
func Highest(constraint string, candidates []string) (string, bool) {
	within, err := semver.NewConstraint(constraint)
	if err != nil {
		return "", false
	}
	var best *semver.Version
	for _, candidate := range candidates {
		parsed, err := semver.NewVersion(candidate)
		if err != nil || !within.Check(parsed) {
			continue
		}
		if best == nil || cmp.Or(parsed.Compare(best), strings.Compare(candidate, best.Original())) > 0 {
			best = parsed
		}
	}
	if best == nil {
		return "", false
	}
	return best.Original(), true
}
