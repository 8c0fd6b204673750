package handedit

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// object takes a kind as "apiVersion Kind", the content in YAML, and pairs of a manager and its
// fields. A manager may be followed by a slash and a subresource.
func object(t *testing.T, kind, content string, managers ...string) *unstructured.Unstructured {
	t.Helper()
	parse := func(text string) (fields map[string]any) {
		NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &fields)).To(Succeed())
		return fields
	}
	made := &unstructured.Unstructured{Object: parse(content)}
	made.Object["apiVersion"], made.Object["kind"], _ = strings.Cut(kind, " ")
	var entries []any
	for i := 0; i < len(managers); i += 2 {
		manager, subresource, _ := strings.Cut(managers[i], "/")
		entry := map[string]any{"manager": manager, "operation": "Update", "subresource": subresource, "fieldsV1": parse(managers[i+1])}
		if manager == "hawser" {
			entry["operation"] = "Apply"
		}
		entries = append(entries, entry)
	}
	NewWithT(t).Expect(unstructured.SetNestedSlice(made.Object, entries, "metadata", "managedFields")).To(Succeed())
	return made
}

const (
	toy = "example.com/v1 Toy"

	sized, size = `{spec: {size: big}}`, `{"f:spec": {"f:size": {}}}`

	twoVariables = `{spec: {env: [{name: A, value: a}, {name: B, value: b}]}}`
	variableA    = `'k:{"name":"A"}': {.: {}, "f:name": {}, "f:value": {}}`
	variableB    = `'k:{"name":"B"}': {.: {}, "f:name": {}, "f:value": {}}`
)

func env(members ...string) string {
	return `{"f:spec": {"f:env": {` + strings.Join(members, ", ") + `}}}`
}

func TestFind(t *testing.T) {
	for name, test := range map[string]struct {
		kind, content string
		managers      []string
		want          []string
	}{
		"kubectl edit":        {toy, sized, []string{"kubectl-edit", size}, []string{"/spec/size"}},
		"a server-side apply": {toy, sized, []string{"kubectl", size}, []string{"/spec/size"}},
		"a controller":        {toy, sized, []string{"operator", size}, nil},
		"Lens":                {toy, sized, []string{"node-fetch", size}, []string{"/spec/size"}},
		"a web console's restart": {
			toy, `{spec: {openshift.openshift.io/restartedAt: now}}`, []string{"Mozilla", `{"f:spec": {"f:openshift.openshift.io/restartedAt": {}}}`}, nil,
		},
		"a plugin":                 {toy, sized, []string{"kubectl-argo-rollouts", size}, nil},
		"a subresource":            {toy, sized, []string{"kubectl/scale", size}, nil},
		"a field that Git has too": {toy, sized, []string{"kubectl", size, "hawser", size}, nil},
		"a field of another version": {
			toy, `{spec: {}}`, []string{"kubectl-edit", size}, nil,
		},
		"the replicas": {
			toy, `{spec: {replicas: 2}}`, []string{"kubectl-edit", `{"f:spec": {"f:replicas": {}}}`}, nil,
		},
		"the object's own metadata": {
			toy, `{metadata: {labels: {a: b}, finalizers: [c]}}`,
			[]string{"kubectl-patch", `{"f:metadata": {"f:labels": {.: {}, "f:a": {}}, "f:finalizers": {.: {}, 'v:"c"': {}}}}`}, nil,
		},
		"a template's annotations, beside that of a restart": {
			toy, `{spec: {annotations: {a/b: c, kubectl.kubernetes.io/restartedAt: now}}}`,
			[]string{"kubectl-patch", `{"f:spec": {"f:annotations": {.: {}, "f:a/b": {}, "f:kubectl.kubernetes.io/restartedAt": {}}}}`},
			[]string{"/spec/annotations/a~1b"},
		},
		"a ConfigMap's key": {"v1 ConfigMap", `{data: {a: b}}`, []string{"kubectl-patch", `{"f:data": {"f:a": {}}}`}, []string{"/data/a"}},
		"a Secret's key":    {"v1 Secret", `{data: {a: b}}`, []string{"kubectl-patch", `{"f:data": {"f:a": {}}}`}, nil},
		"a request to sync a child Application": {
			"hawser.dev/v1alpha1 Application", `{operation: {}}`, []string{"kubectl-patch", `{"f:operation": {}}`}, nil,
		},
		"a whole list":           {toy, twoVariables, []string{"kubectl-set", env(".: {}", variableA, variableB)}, []string{"/spec/env"}},
		"a list that others use": {toy, twoVariables, []string{"kubectl-set", env(".: {}", variableB), "operator", env(variableA)}, []string{"/spec/env/1"}},
		"an item that a controller filled in": {
			toy, twoVariables, []string{"kubectl-set", env(variableA), "operator", env(`'k:{"name":"A"}': {"f:value": {}}`)}, nil,
		},
	} {
		edited := object(t, test.kind, test.content, test.managers...)
		NewWithT(t).Expect(Find(edited).Pointers(edited)).To(Equal(test.want), name)
	}
}

func TestRemove(t *testing.T) {
	both := object(t, toy, twoVariables, "hawser", size, "kubectl-set", env(".: {}", variableA, variableB))
	old := Find(object(t, toy, twoVariables, "kubectl-set", env(".: {}", variableA))).IDs()
	probed := object(t, toy, `{spec: {probe: {http: {port: web, scheme: default}}}}`, "hawser", size, "kubectl", `{"f:spec": {"f:probe": {"f:http": {"f:port": {}}}}}`)
	const onlyA = `{"env": [{"name": "A", "value": "a"}]}`
	for name, test := range map[string]struct {
		from  *unstructured.Unstructured
		edits Set
		want  string
	}{
		"all":                        {both, Find(both), `{}`},
		"all but an old edit":        {both, Find(both).Except(old), onlyA},
		"all but an ignored item":    {both, Find(both).Within(object(t, toy, `{spec: {env: [{name: B, value: b}]}}`)), onlyA},
		"items with an ignored part": {both, Find(both).Within(object(t, toy, `{spec: {env: [{name: A}, {name: B}]}}`)), `{}`},
		"the maps around a field":    {probed, Find(probed), `{}`},
	} {
		NewWithT(t).Expect(json.Marshal(test.edits.Remove(test.from).Object["spec"])).To(MatchJSON(test.want), name)
	}
}

func TestTheDigestFollowsTheValues(t *testing.T) {
	digest := func(content string) string {
		edited := object(t, toy, content, "kubectl-edit", size)
		return Find(edited).Digest(edited)
	}
	g := NewWithT(t)
	g.Expect(digest(`{spec: {size: big, colour: red}}`)).To(Equal(digest(sized)))
	g.Expect(digest(`{spec: {size: small}}`)).NotTo(Equal(digest(sized)))
	g.Expect(digest(`{spec: {}}`)).To(BeEmpty())
}
