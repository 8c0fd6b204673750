package render

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness/agekey"
)

// giveKey replaces the one Secret of keys in a namespace.
func (f *fixture) giveKey(namespace, project string, key *agekey.Key) {
	f.Helper()
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "keys", UID: uuid.NewUUID(), Labels: map[string]string{v1alpha1.KeySecretLabel: v1alpha1.KeySecretSOPS},
		},
		Data: map[string][]byte{"project": []byte(project + "\n"), "age.agekey": []byte(key.Identity)},
	}
	f.must(client.IgnoreNotFound(f.api.Delete(f.Context(), secret)))
	f.must(f.api.Create(f.Context(), secret))
}

func (f *fixture) nothingOnDisk() {
	f.Helper()
	entries, err := os.ReadDir(f.Folder)
	f.must(err)
	f.equal(len(entries), 0)
}

func TestEachToolReadsEncryptedFiles(t *testing.T) {
	f, key := newFixture(t), agekey.New(t)
	f.giveKey(managerNamespace, "default", key)
	object, values := key.Encrypt("a.yaml", configMap("out", canary)), key.Encrypt("a.yaml", "password: "+canary)
	f.servers.downloads["https://files.test/values.yaml"] = values
	const generator = "generatorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: out, "
	for _, c := range []struct {
		content tree
		options string
	}{
		{tree{"a.yaml": object, ".sops.yaml": "creation_rules: [{age: " + key.Recipient + "}]"}, ""},
		{tree{"a.json": key.Encrypt("a.json", configMap("out", canary), "--input-type=yaml")}, ""},
		{tree{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": object}, ""},
		{tree{"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]", "a.yaml": configMap("out", "x"), "p.yaml": object}, ""},
		{tree{"kustomization.yaml": generator + "envs: [a.env]}]", "a.env": key.Encrypt("a.env", "value="+canary)}, ""},
		{tree{"kustomization.yaml": generator + "files: [value=a.key]}]", "a.key": key.Encrypt("a.key", canary)}, ""},
		{chart(".Values.password").with(tree{"secrets.yaml": values}), "helm: {valueFiles: [secrets.yaml]}"},
		{chart(".Values.password").with(tree{"values.yaml": values}), ""},
		{chart(".Values.password"), "helm: {valueFiles: ['https://files.test/values.yaml']}"},
		{chart(`.Files.Get "a.key"`).with(tree{"a.key": key.Encrypt("a.key", canary)}), ""},
	} {
		set := f.render(c.content, c.options)
		f.equal(f.value(set), canary)
		f.equal(set.Secrets, []string{canary})
	}
	f.nothingOnDisk()
}

func TestOnlyAProjectsOwnKeysCount(t *testing.T) {
	f, key := newFixture(t), agekey.New(t)
	f.setProject("other", `{sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}`)
	content := tree{"db/a.yaml": key.Encrypt("a.yaml", configMap("out", canary))}
	recipe := f.recipe(content, "path: db")
	locked := func() {
		t.Helper()
		f.fails(recipe, "db/a.yaml is encrypted with SOPS", `project "`+recipe.Project+`" has no age key`, key.Recipient)
		if _, err := f.Manifests(f.Context(), recipe); err == nil {
			t.Error("the manifests were given out")
		}
	}
	locked()
	for _, place := range [][2]string{{managerNamespace, "other"}, {managerNamespace, ""}, {managerNamespace, "*"}, {"web", "default"}} {
		f.giveKey(place[0], place[1], key)
		locked()
	}

	f.giveKey(managerNamespace, "default", key)
	recipe = f.current(recipe).Recipe
	set, err := f.Manifests(f.Context(), recipe)
	f.must(err)
	f.equal(f.value(set), canary)
	f.costs(0, "another file and the same key saved again", func() {
		f.giveKey(managerNamespace, "default", key)
		f.render(content.with(tree{"README": "x"}), "path: db")
	})
	f.equal(f.value(f.render(tree{"db/a.yaml": key.Encrypt("a.yaml", configMap("out", "new"))}, "path: db")), "new")

	recipe.Project = "other"
	locked()
	recipe.Project = "default"
	f.giveKey(managerNamespace, "default", agekey.New(t))
	locked()
}

func TestCiphertextIsNeverOutput(t *testing.T) {
	f, key := newFixture(t), agekey.New(t)
	values := key.Encrypt("a.yaml", "password: "+canary)
	spare := tree{"prod.yaml": values}
	f.equal(f.value(f.render(chart("1").with(spare), "")), "1")
	for _, use := range []string{`.Files.Get "prod.yaml" | b64enc`, `(.Files.Get "prod.yaml" | fromYaml).password`} {
		f.fails(f.recipe(chart(use).with(spare), ""), "ConfigMap out holds a value that is still encrypted", "prod.yaml is encrypted")
	}
	f.fails(f.recipe(chart("1").with(spare), "helm: {valueFiles: [prod.yaml], ignoreMissingValueFiles: true}"), "prod.yaml is encrypted")
	f.fails(f.recipe(chart("1").with(tree{"values.yaml": values}), ""), "values.yaml is encrypted")
	f.fails(f.recipe(spare.with(tree{"kustomization.yaml": "resources: [prod.yaml]"}), ""), "prod.yaml is encrypted")

	stripped, _, _ := strings.Cut(key.Encrypt("a.yaml", configMap("out", canary), "--encrypted-regex=^data$"), "sops:")
	f.fails(f.recipe(tree{"a.yaml": stripped}, ""), "a.yaml:1", "still encrypted")

	f.install("cat", "generate: {command: [cat, a.yaml]}")
	f.equal(names(f.render(tree{"a.yaml": stripped}, "plugin: {name: cat}")), "out")
}

func TestErrorsMaskDecryptedValues(t *testing.T) {
	f, key := newFixture(t), agekey.New(t)
	f.giveKey(managerNamespace, "default", key)
	values := tree{"values.yaml": key.Encrypt("a.yaml", "password: "+canary)}
	f.fails(f.recipe(chart("fail .Values.password").with(values), ""), "templates/out.yaml", "***")
	_, err := f.Current(f.Context(), f.recipe(chart("fail (b64enc .Values.password)").with(values), ""), "", nil)
	if err == nil || strings.Contains(err.Error(), base64.RawStdEncoding.EncodeToString([]byte(canary))) {
		t.Errorf("want an error with no canary, got %v", err)
	}

	// A parser may quote a part of a value that a template wrote with no quotes.
	for _, password := range []string{"*" + canary, "!" + canary + "! x", "!!int " + canary, "{[" + canary + "]: x}", "{" + canary + ": 1, " + canary + ": 2}"} {
		_, err := f.Current(f.Context(), f.recipe(chart("1").with(tree{
			"values.yaml":        key.Encrypt("a.yaml", "password: '"+password+"'"),
			"templates/out.yaml": configMap("out", "{{ .Values.password }}"),
		}), ""), "", nil)
		if err != nil && strings.Contains(err.Error(), canary) {
			t.Errorf("the error quotes %s: %v", password, err)
		}
	}
	f.nothingOnDisk()
}
