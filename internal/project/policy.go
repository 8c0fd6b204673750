package project

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/gobwas/glob"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/fault"
)

const regexpTimeLimit = time.Second

// Policy is a valid project, ready for checks. It is shared, and must not be changed.
type Policy struct {
	Name string
	Spec *v1alpha1.AppProjectSpec

	sources          []sourceRule
	destinations     []destinationRule
	clusterKinds     kindRules
	namespacedKinds  kindRules
	sourceNamespaces []matcher
}

type matcher func(string) bool

// Compile returns the policy of a project. One bad pattern fails it all, since leaving out a
// deny rule would grant too much.
func Compile(project *v1alpha1.AppProject) (*Policy, error) {
	spec := project.Spec.DeepCopy()
	policy := &Policy{Name: project.Name, Spec: spec}
	c := &compiler{}
	for i, pattern := range spec.SourceRepos {
		policy.sources = append(policy.sources, c.source(fmt.Sprintf("spec.sourceRepos[%d]", i), pattern))
	}
	for i, pattern := range spec.SourceNamespaces {
		policy.sourceNamespaces = append(policy.sourceNamespaces, c.globOrRegexp(fmt.Sprintf("spec.sourceNamespaces[%d]", i), pattern))
	}
	for i, destination := range spec.Destinations {
		policy.destinations = append(policy.destinations, c.destination(fmt.Sprintf("spec.destinations[%d]", i), destination))
	}
	policy.clusterKinds, policy.namespacedKinds = c.kinds(spec)
	if len(c.problems) > 0 {
		return nil, fault.Stall(v1alpha1.ReasonInvalidSpec, "project %q grants nothing until this is corrected: %s",
			project.Name, strings.Join(c.problems, "; "))
	}
	return policy, nil
}

// Unsupported names the fields that are set but not acted on.
func (p *Policy) Unsupported() []string {
	fields := p.unenforced()
	if len(p.Spec.Roles) > 0 {
		fields = append(fields, "spec.roles")
	}
	if p.Spec.OrphanedResources != nil {
		fields = append(fields, "spec.orphanedResources")
	}
	return fields
}

// PermitWrites refuses while the project has a restriction that Hawser does not enforce.
func (p *Policy) PermitWrites() error {
	fields := p.unenforced()
	if len(fields) == 0 {
		return nil
	}
	return fault.Stall(v1alpha1.ReasonUnsupported,
		"project %q restricts syncs by %s, which Hawser does not enforce, so nothing is written: remove the restriction or use another project",
		p.Name, strings.Join(fields, ", "))
}

func (p *Policy) unenforced() []string {
	var fields []string
	note := func(field string, set bool) {
		if set {
			fields = append(fields, field)
		}
	}
	note("spec.syncWindows", len(p.Spec.SyncWindows) > 0)
	note("spec.destinationServiceAccounts", len(p.Spec.DestinationServiceAccounts) > 0)
	note("spec.permitOnlyProjectScopedClusters", p.Spec.PermitOnlyProjectScopedClusters)
	return fields
}

// Admits reports whether sourceNamespaces lets the objects of a namespace use the project.
func (p *Policy) Admits(namespace string) bool {
	return slices.ContainsFunc(p.sourceNamespaces, func(matches matcher) bool { return matches(namespace) })
}

func (p *Policy) refuse(what, why string) error {
	return fault.Stall(v1alpha1.ReasonNotPermitted, "project %q does not permit %s: %s", p.Name, what, why)
}

// compiler gathers the problems of all patterns, so that one message names them all.
type compiler struct {
	problems []string
}

func (c *compiler) fail(field, kind string, err error) {
	problem := fmt.Sprintf("%s is not a %s (%v)", field, kind, err)
	if !slices.ContainsFunc(c.problems, func(known string) bool { return strings.HasPrefix(known, field+" ") }) {
		c.problems = append(c.problems, problem)
	}
}

func (c *compiler) glob(field, pattern string, separators ...rune) matcher {
	compiled, err := glob.Compile(pattern, separators...)
	if err != nil {
		c.fail(field, "glob", err)
		return nil
	}
	return compiled.Match
}

func (c *compiler) globOrRegexp(field, pattern string) matcher {
	if len(pattern) < 2 || pattern[0] != '/' || pattern[len(pattern)-1] != '/' {
		return c.glob(field, pattern)
	}
	// Argo CD's dialect has lookahead, which is how its users say "all but these".
	compiled, err := regexp2.Compile(pattern[1:len(pattern)-1], regexp2.None)
	if err != nil {
		c.fail(field, "regular expression", err)
		return nil
	}
	compiled.MatchTimeout = regexpTimeLimit
	return func(text string) bool {
		matches, err := compiled.MatchString(text)
		return err == nil && matches
	}
}
