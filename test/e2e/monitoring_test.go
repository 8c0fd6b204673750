package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/port"
	"github.com/hawser-cd/hawser/test/harness/tools"
)

// alertRules writes the groups of the PrometheusRule to a new folder, as Prometheus itself reads them.
func alertRules() (dir string) {
	GinkgoHelper()
	var rule struct{ Spec json.RawMessage }
	Expect(yaml.Unmarshal(must(os.ReadFile(harness.Root("config", "monitoring", "alerts.yaml"))), &rule)).To(Succeed())
	dir = GinkgoT().TempDir()
	Expect(os.WriteFile(filepath.Join(dir, "rules.yaml"), rule.Spec, 0o600)).To(Succeed())
	return dir
}

// startPrometheus has the real program scrape the manager, and returns a function that gives the values of a query.
func startPrometheus() func(query string) ([]string, error) {
	GinkgoHelper()
	dir, address := alertRules(), must(port.Reserve()).String()
	Expect(os.WriteFile(filepath.Join(dir, "prometheus.yaml"), fmt.Appendf(nil, `
rule_files: [rules.yaml]
scrape_configs: [{job_name: hawser, honor_labels: true, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]
`, manager.Addresses.Metrics), 0o600)).To(Succeed())
	prometheus, err := cluster.Run(tools.Need(GinkgoT(), tools.Prometheus), nil, "--web.listen-address="+address,
		"--config.file="+filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path="+filepath.Join(dir, "data"))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(prometheus.Stop)
	return func(query string) (values []string, err error) {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet,
			"http://"+address+"/api/v1/query?query="+url.QueryEscape(query), nil)))
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()
		var answer struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		err = json.NewDecoder(response.Body).Decode(&answer)
		for _, sample := range answer.Data.Result {
			values = append(values, fmt.Sprint(sample.Value[1]))
		}
		return values, err
	}
}

var _ = Describe("Monitoring", func() {
	It("has alerts that fire when they should, and only then", func() {
		dir := alertRules()
		Expect(os.WriteFile(filepath.Join(dir, "test.yaml"), must(os.ReadFile(filepath.Join("testdata", "alerts_test.yaml"))), 0o600)).To(Succeed())
		output, err := exec.CommandContext(ctx, tools.Need(GinkgoT(), tools.Promtool), "test", "rules", filepath.Join(dir, "test.yaml")).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
	})

	It("gives a real Prometheus data for every query of the dashboard", func() {
		query := startPrometheus()
		shop := deployApp(files{"db.yaml": configMap("db", "1"), "data.yaml": volumeClaim("data")})
		shop.Deploy(files{"db.yaml": configMap("db", "2")})
		broken := heldApp(files{"job.yaml": hookJob("work", "work:1")})
		broken.failJob("work")
		broken.Await(HaveHealth(v1alpha1.HealthDegraded))
		create(harness.Namespace, `
apiVersion: hawser.dev/v1alpha1
kind: ApplicationSet
metadata: {name: `+unique("set")+`}
spec:
  generators: [{list: {elements: []}}]
  template: {metadata: {name: none}, spec: {destination: {name: in-cluster}}}`)
		of := func(series, labels string) func() ([]string, error) {
			return func() ([]string, error) { return query(fmt.Sprintf(`%s{name=%q, %s}`, series, shop.Name, labels)) }
		}
		// A rate needs a sample from before the next sync.
		Eventually(of("argocd_app_sync_total", `phase="Succeeded", dry_run="false", project="default"`)).Should(Equal([]string{"2"}))
		Eventually(query).WithArguments("hawser_commit_to_live_seconds_count").ShouldNot(BeEmpty())
		shop.Push(files{"db.yaml": configMap("db", "3")}, "data.yaml")
		Eventually(of("argocd_app_info", fmt.Sprintf(
			`sync_status="OutOfSync", health_status="Healthy", autosync_enabled="true", operation="", dest_server=%q, dest_namespace=%q, repo=%q`,
			v1alpha1.InClusterServer, shop.Namespace, strings.TrimSuffix(shop.Repo.URL(), ".git")))).Should(Equal([]string{"1"}))

		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		Expect(json.Unmarshal(must(os.ReadFile(harness.Root("config", "monitoring", "dashboard.json"))), &dashboard)).To(Succeed())
		Expect(dashboard.Panels).NotTo(BeEmpty())
		variables := strings.NewReplacer("$project", ".*", "$__rate_interval", "5m")
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				Eventually(query).WithArguments(variables.Replace(target.Expr)).Should(ContainElement(Not(Equal("NaN"))), target.Expr)
			}
		}
		Expect(query(`argocd_cluster_info{job="hawser", k8s_version=~"v1.+", name="in-cluster"}`)).To(HaveLen(1))

		By("forgetting an Application that is gone")
		shop.Delete()
		Eventually(outputs["the metrics"]).ShouldNot(ContainSubstring(`name="` + shop.Name + `"`))
	})
})
