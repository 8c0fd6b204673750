package render

import "testing"

func TestAFileThatIsAlmostRecognizedFailsTheFirstRender(t *testing.T) {
	f := newFixture(t)
	const chartFile = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"
	for file, content := range map[string]string{
		"web.yaml":           "metadata: {name: web}\nspec: {replicas: 1}\n",
		"kustomisation.yaml": "resources: [a.yaml]\n",
		"kustomization.yam":  "resources: [a.yaml]\n",
		"Kustomization.yaml": "resources: [a.yaml]\n",
		"chart.yaml":         chartFile,
		"Chart.yml":          chartFile,
	} {
		f.fails(f.recipe(tree{file: content, "a.yaml": configMap("a", "x"), "templates/b.yaml": configMap("b", "x")}, "path: ."), file)
	}
}

func TestAFileWithASimilarNameAndAnotherPurposeIsAccepted(t *testing.T) {
	f := newFixture(t)
	content := tree{"kustomizations.yaml": configMap("a", "x"), "charts.yaml": "web: 1.0.0\n", "cart.yaml": configMap("b", "x")}
	f.equal(names(f.render(content, "path: .")), "b a")
	f.equal(names(f.render(content.with(tree{"kustomisation.yaml": "resources: []"}), "{path: ., directory: {exclude: kustomisation.yaml}}")), "b a")
}

func TestOrdinaryFilesBesideManifestsAreIgnored(t *testing.T) {
	f := newFixture(t)
	f.equal(names(f.render(tree{
		"a.yaml":             configMap("a", "x"),
		"values.yaml":        "metadata: {labels: {team: a}}\nname: shop\nspec: {replicas: 2}\nrules: [a]\n",
		"patch.yaml":         "- {op: add, path: /metadata/name, value: b}\n",
		"replicas.yaml":      "spec: {replicas: 3}\n",
		".gitlab-ci.yml":     "stages: [test]\ntest: {script: [make], rules: [{when: always}]}\n",
		"docker-compose.yml": "name: shop\nservices: {web: {image: web}}\n",
		"alerts.yaml":        "groups: [{name: a, rules: []}]\n",
		"renovate.json":      `{"extends": ["config:recommended"]}`,
		"Chart.lock":         "dependencies: []\n",
		"kustomization.md":   "Use `resources:` for that.\n",
	}, "path: .")), "a")
}
