package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
)

var _ = Describe("A config management plugin", func() {
	It("renders in its sidecar, and nothing is pruned while that is away", func() {
		// The spec's own folder may be too long a path for a socket.
		folder := must(os.MkdirTemp("", "plugin"))
		DeferCleanup(os.RemoveAll, folder)
		socket := filepath.Join(folder, "template.sock")
		example := string(must(os.ReadFile(harness.Root("config", "with-plugin", "plugin.yaml"))))
		startSidecar := func(config string) func() {
			kill := must(cluster.StartPlugin(config, socket, "--reads=."))
			DeferCleanup(kill)
			return kill
		}
		kill := startSidecar(example)
		restartManager(func() { manager.SetArgs("--plugin-socket=" + socket) })
		DeferCleanup(func() { restartManager(func() { manager.SetArgs() }) })

		By("discovering a source")
		app := deployApp(files{
			"app/a.yaml.in": configMap("a", "@NAMESPACE@"), "app/ignored.yaml": configMap("ignored", "x"),
		}, atPath("app"))
		Expect(app.Value("a")()).To(Equal(app.Namespace))
		Expect(app.Get().Status.SourceType).To(Equal(v1alpha1.ApplicationSourceTypePlugin))
		uid := app.Object("ConfigMap", "a").UID()

		By("needing no sidecar for a commit elsewhere")
		kill()
		app.Deploy(files{"README": "x"})
		app.Push(files{"app/a.yaml.in": configMap("a", "new")})
		app.Await(BeFailing(v1alpha1.ReasonPluginUnavailable, socket))

		By("waiting for it after a restart")
		restartManager(emptyCache)
		app.Await(BeWaiting("waiting for the plugin on " + socket))
		startSidecar(example + "  provideGitCreds: true\n")
		app.Await(BeSettled(), HaveCondition(v1alpha1.ConditionUnsupported, "spec.provideGitCreds of plugin template"))
		Eventually(app.Value("a")).Should(Equal("new"))
		Expect(app.Object("ConfigMap", "a").UID()).To(Equal(uid))
		Expect(app.Object("ConfigMap", "ignored").Exists()).To(BeFalse())
	})

	It("has an example overlay whose Pod is admitted as restricted, and covers the token in the sidecar", func() {
		objects := strings.Split(build("config/with-plugin"), "\n---\n")
		at := slices.IndexFunc(objects, func(text string) bool { return strings.Contains(text, "\nkind: Deployment\n") })
		installed := &appsv1.Deployment{}
		Expect(yaml.UnmarshalStrict([]byte(objects[at]), installed)).To(Succeed())

		place := unique("restricted")
		create("", "{apiVersion: v1, kind: Namespace, metadata: {name: "+place+", labels: {pod-security.kubernetes.io/enforce: restricted}}}")
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: place, Name: "manager"}, Spec: installed.Spec.Template.Spec}
		kubectl("create", "serviceaccount", pod.Spec.ServiceAccountName, "--namespace", place)
		Expect(cluster.Client.Create(ctx, pod, client.DryRunAll)).To(Succeed())

		const socket = "/var/run/hawser/plugins/template.sock"
		// Kubernetes mounts no token where a container has a mount of its own.
		cover := ContainElement(HaveField("MountPath", "/var/run/secrets/kubernetes.io/serviceaccount"))
		Expect(pod.Spec.Containers).To(HaveExactElements(
			And(HaveField("Args", ContainElements("--leader-elect", "--plugin-socket="+socket)), HaveField("VolumeMounts", Not(cover))),
			And(HaveField("Args", ContainElement("--socket="+socket)), HaveField("VolumeMounts", cover)),
		))
	})
})
