package e2e

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

var _ = Describe("The API", func() {
	It("makes a hand edit when its patch adds a field, and none when an action does", func() {
		app, admin := deployApp(files{"web.yaml": deployment("web", "web:1")}), asAdmin()
		web := app.Object("Deployment", "web")
		admin.Do(app.route("POST", "/resource/actions/v2"), `{"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "`+app.Namespace+`", "resourceName": "web", "action": "pause"}`)
		admin.Do(app.on("POST", "", "apps", "Deployment", "web"), strconv.Quote(`{"spec": {"minReadySeconds": 5}}`))
		Eventually(web.Field("spec", "minReadySeconds")).Should(BeNil())
		Expect(web.Field("spec", "paused")()).To(BeTrue())
	})

	It("serves no cached status while the manager's API server is down", func() {
		app, admin := deployApp(files{"a.yaml": configMap("a", "1")}), asAdmin()
		read := func() answer { return admin.Call(app.route("GET", ""), "") }
		up := sync.OnceValue(manager.Proxy.Down())
		// The next spec gets watches that are not backing off.
		DeferCleanup(func() { restartManager() })
		DeferCleanup(up)
		Eventually(read).Should(HaveField("Status", http.StatusServiceUnavailable))
		Expect(up()).To(Succeed())
		Eventually(read).Should(HaveField("Status", http.StatusOK))
	})
})

var _ = Describe("A CronJob whose only run failed", func() {
	It("is Degraded, and does not fail the sync that brings its fix", func() {
		nightly := func(image string) string {
			return `{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, annotations: {argocd.argoproj.io/sync-wave: "-1"}},
  spec: {schedule: "0 0 1 1 *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: ` + image + `}]}}}}}}`
		}
		app := deployApp(files{"cron.yaml": nightly("broken"), "a.yaml": configMap("a", "1")})
		kubectl("patch", "cronjob/nightly", "--namespace", app.Namespace, "--subresource=status", "--type=merge",
			"--patch", `{"status": {"lastScheduleTime": "`+time.Now().UTC().Format(time.RFC3339)+`"}}`)
		app.Await(HaveHealth(v1alpha1.HealthDegraded))
		app.Push(files{"cron.yaml": nightly("fixed"), "a.yaml": configMap("a", "2")})
		Eventually(app.Value("a")).Should(Equal("2"))
	})
})
