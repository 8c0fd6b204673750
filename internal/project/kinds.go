package project

import (
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

// kindRules are the whitelist and the blacklist of one scope.
type kindRules struct {
	// prefix is what the names of the two fields start with.
	prefix      string
	allowAll    bool
	allow, deny []v1alpha1.ClusterResourceRule
}

func (c *compiler) kinds(spec *v1alpha1.AppProjectSpec) (cluster, namespaced kindRules) {
	cluster = kindRules{prefix: "spec.clusterResource", allow: spec.ClusterResourceWhitelist, deny: spec.ClusterResourceBlacklist}
	namespaced = kindRules{
		prefix:   "spec.namespaceResource",
		allowAll: spec.NamespaceResourceWhitelist == nil,
		allow:    withAnyName(spec.NamespaceResourceWhitelist),
		deny:     withAnyName(spec.NamespaceResourceBlacklist),
	}
	for _, rules := range []kindRules{cluster, namespaced} {
		c.shellPatterns(rules.prefix+"Whitelist", rules.allow)
		c.shellPatterns(rules.prefix+"Blacklist", rules.deny)
	}
	return cluster, namespaced
}

func withAnyName(kinds []metav1.GroupKind) []v1alpha1.ClusterResourceRule {
	rules := make([]v1alpha1.ClusterResourceRule, len(kinds))
	for i, kind := range kinds {
		rules[i] = v1alpha1.ClusterResourceRule{Group: kind.Group, Kind: kind.Kind}
	}
	return rules
}

func (c *compiler) shellPatterns(field string, rules []v1alpha1.ClusterResourceRule) {
	for i, rule := range rules {
		for _, part := range [][2]string{{"group", rule.Group}, {"kind", rule.Kind}, {"name", rule.Name}} {
			if _, err := path.Match(part[1], ""); err != nil {
				c.fail(fmt.Sprintf("%s[%d].%s", field, i, part[0]), "shell pattern", err)
			}
		}
	}
}

// whyNot returns "" if the kind and the name are permitted.
func (r kindRules) whyNot(kind schema.GroupKind, name string) string {
	hits := func(rule v1alpha1.ClusterResourceRule) bool {
		return shellMatch(rule.Group, kind.Group) && shellMatch(rule.Kind, kind.Kind) && (rule.Name == "" || shellMatch(rule.Name, name))
	}
	if i := slices.IndexFunc(r.deny, hits); i >= 0 {
		return fmt.Sprintf("its %sBlacklist[%d] denies it", r.prefix, i)
	}
	if !r.allowAll && !slices.ContainsFunc(r.allow, hits) {
		return fmt.Sprintf("add {group: %q, kind: %s} to the project's %sWhitelist", kind.Group, kind.Kind, r.prefix)
	}
	return ""
}

func shellMatch(pattern, text string) bool {
	if pattern == "*" {
		return true
	}
	matches, _ := path.Match(pattern, text) // Compile has checked the pattern.
	return matches
}

// PermitObject checks an object's kind and where it goes. The namespace of a cluster-scoped
// object is "", whatever its manifest says.
func (p *Policy) PermitObject(c Cluster, kind schema.GroupKind, namespace, name string) error {
	rules := p.namespacedKinds
	if namespace == "" {
		rules = p.clusterKinds
	}
	if why := rules.whyNot(kind, name); why != "" {
		return p.refuse(describe(kind, namespace, name), why)
	}
	if why := p.whyNotDestination(c, namespace, namespace == ""); why != "" {
		return p.refuse(fmt.Sprintf("%s in cluster %s", describe(kind, namespace, name), c), why)
	}
	return nil
}

func describe(kind schema.GroupKind, namespace, name string) string {
	if namespace != "" {
		name = namespace + "/" + name
	}
	return kind.Kind + " " + name
}
