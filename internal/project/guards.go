package project

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

var (
	commitID = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
	digest   = regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$`)
)

// guards are those of one project. A nil allow list permits everything.
type guards struct {
	field                   string
	pinned                  []sourceRule
	registries              []registryRule
	taints                  []taintRule
	hosts                   []hostRule
	environment, syncReason bool
}

func (c *compiler) guards(spec *v1alpha1.ProjectGuards) guards {
	field := c.field("guards")
	return guards{
		field:       field,
		pinned:      each(field+".pinnedRevisions", spec.PinnedRevisions, c.source),
		registries:  each(field+".imageRegistries", spec.ImageRegistries, c.registry),
		taints:      each(field+".tolerations", spec.Tolerations, c.taint),
		hosts:       each(field+".ingressHosts", spec.IngressHosts, c.host),
		environment: spec.Environment,
		syncReason:  spec.SyncReason,
	}
}

// PermitRevision checks what is asked of a repository against guards.pinnedRevisions.
func (p *Policy) PermitRevision(location v1alpha1.SourceLocation) error {
	for i := range p.guards {
		field := p.guards[i].pins(location.URL)
		if field == "" {
			continue
		}
		pin, advice := commitID, "name a commit by its full id"
		if location.Type() != v1alpha1.SourceTypeGit {
			pin, advice = digest, "name a digest in an OCI registry, or keep a copy in Git"
		}
		if revision := strings.TrimSpace(location.Revision); !pin.MatchString(revision) {
			return p.refuse(fmt.Sprintf("revision %q of %s", revision, withoutSecrets(location.URL)),
				"its "+field+" wants one that cannot move; "+advice)
		}
	}
	return nil
}

// pins returns the rule that wants a repository pinned, or "". No spelling of a URL escapes one.
func (g *guards) pins(url string) string {
	if len(g.pinned) == 0 {
		return ""
	}
	parsed, err := parseAddress(url)
	withUser, withoutUser := parsed.withUser(), parsed.withoutUser()
	field := ""
	for _, rule := range g.pinned {
		switch {
		case rule.deny && err == nil && rule.withUser(withUser) && rule.withoutUser(withoutUser):
			return ""
		case !rule.deny && field == "" && (err != nil || rule.withUser(withUser) || rule.withoutUser(withoutUser)):
			field = rule.field
		}
	}
	return field
}

// PermitEnvironment checks the environment that an Application declares against its cluster's.
func (p *Policy) PermitEnvironment(c Cluster, declared string) error {
	i := slices.IndexFunc(p.guards, func(g guards) bool { return g.environment })
	actual := c.Labels[v1alpha1.EnvironmentLabel]
	if i < 0 || actual != "" && declared == actual {
		return nil
	}
	advice := fmt.Sprintf("the cluster's is %q; correct the destination, or the Application's label %s", actual, v1alpha1.EnvironmentLabel)
	if actual == "" {
		advice = "the cluster has none; give its Secret the label " + v1alpha1.EnvironmentLabel
	}
	return p.refuse(fmt.Sprintf("environment %q in cluster %s", declared, c), "it sets "+p.guards[i].field+".environment, and "+advice)
}

// PermitOperation checks a manual sync against guards.syncReason. It does not believe
// initiatedBy, which the one who asks writes. A dry run needs no reason.
func (p *Policy) PermitOperation(operation *v1alpha1.Operation) error {
	i := slices.IndexFunc(p.guards, func(g guards) bool { return g.syncReason })
	isReason := func(info v1alpha1.NameValue) bool {
		return strings.EqualFold(info.Name, "reason") && strings.TrimSpace(info.Value) != ""
	}
	if i < 0 || operation.Sync != nil && operation.Sync.DryRun || slices.ContainsFunc(operation.Info, isReason) {
		return nil
	}
	return p.refuse("a manual sync without a reason", "it sets "+p.guards[i].field+".syncReason; add {name: reason, value: ...} to operation.info")
}
