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
