package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
)

var _ = Describe("A known pitfall", func() {
	It("does not prune an object that copied the marks of one of its own", func() {
		app := deployApp(files{"db.yaml": configMap("db", "1"), "other.yaml": configMap("other", "1")})
		db := app.Object("ConfigMap", "db").Get()
		peers := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: "db-peers", Labels: db.GetLabels(), Annotations: db.GetAnnotations()},
			Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		}
		twin := &corev1.ConfigMap{ObjectMeta: *peers.ObjectMeta.DeepCopy()}
		Expect(cluster.Client.Create(ctx, peers)).To(Succeed())
		Expect(cluster.Client.Create(ctx, twin)).To(Succeed())

		app.Deploy(files{"other.yaml": configMap("other", "2")})
		Expect(app.Object("Service", "db-peers").UID()).To(Equal(peers.UID))
		Expect(app.Object("ConfigMap", "db-peers").UID()).To(Equal(twin.UID))
		Expect(app.Get().Status.Resources).To(HaveLen(2))
	})

	It("prunes what a half-failed sync created, once the commit is reverted", func() {
		app := deployApp(files{"db.yaml": configMap("db", "1")})
		scratch := objectOf("Namespace", "", unique("scratch"))
		app.Push(files{"scratch.yaml": documents(namespace(scratch.key.Name), `
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: broken, namespace: `+scratch.key.Name+`}
spec: {template: {spec: {containers: [{name: main, image: web}]}}}
`)})
		app.Await(BeFailing("ReplicaSet", "selector"))
		Expect(scratch.Exists()).To(BeTrue())

		app.Deploy(nil, "scratch.yaml")
		Expect(scratch.Exists()).To(BeFalse())
	})

	It("takes server defaults in a StatefulSet's claim templates for no drift", func() {
		app := deployApp(files{"db.yaml": `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: db}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`})
		since := manager.Proxy.Record()
		for range 3 {
			app.Refresh()
			Expect(app.Get()).To(BeSettled())
		}
		Expect(app.Get().Status.Resources).To(HaveExactElements(And(HaveField("Status", v1alpha1.Synced), HaveField("Message", ""))))
		Expect(since().Writes().Real().Workloads()).To(BeEmpty())
	})

	DescribeTable("fails on a typo that would hide a manifest", func(extra files) {
		content := files{"db.yaml": configMap("db", "1"), "cache.yaml": configMap("cache", "1")}
		for path, text := range extra {
			content[path] = text
		}
		app := deployApp(content)
		since := manager.Proxy.Record()
		for right, wrong := range map[string]string{"apiVersion:": "apiVerison:", "kind:": "knid:", "\ndata:": "\n data:"} {
			By("writing " + strings.TrimSpace(wrong))
			app.Push(files{"db.yaml": configMap("db", "2"), "cache.yaml": strings.Replace(content["cache.yaml"], right, wrong, 1)})
			app.Await(BeFailing("cache.yaml"))
			app.Deploy(content)
		}
		Expect(since().Writes().Real().Workloads()).To(BeEmpty())
	},
		Entry("in a directory", nil),
		Entry("through Kustomize", files{"kustomization.yaml": kustomization("db.yaml", "cache.yaml")}),
	)

	It("claims no artifact that a restart lost, and recovers once Git is back", func() {
		app := deployApp(files{"db.yaml": configMap("db", "1")})
		artifact := app.Source().Field("status", "artifact", "revision")
		commit := artifact()
		since := manager.Proxy.Record()

		restartManager(emptyCache, git.Stop)
		Eventually(artifact).Should(BeNil())
		app.Await(BeFailing(app.Repo.URL()))

		Expect(git.Start()).To(Succeed())
		Eventually(artifact).Should(Equal(commit))
		app.Await(BeSettled())
		Consistently(func() harness.Requests { return since().Writes().Real().Workloads() }).Should(BeEmpty())
	})
})
