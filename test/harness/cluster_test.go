package harness_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/standin"
)

const workloads = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: passes}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: fails, annotations: {test.hawser.dev/hold: "true"}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}
`

func TestWorkloadsBecomeReadyAndDeletionsFinish(t *testing.T) {
	for _, options := range []harness.Options{{WithoutCRDs: true}, {WithoutCRDs: true, WithoutControllerManager: true}} {
		t.Run(fmt.Sprintf("without controller manager %t", options.WithoutControllerManager), func(t *testing.T) {
			t.Parallel()
			g, ctx := NewWithT(t), t.Context()
			g.SetDefaultEventuallyTimeout(time.Minute)
			g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
			cluster := harness.StartFor(t, options)
			name, err := cluster.NewNamespace(ctx, "test")
			g.Expect(err).NotTo(HaveOccurred())
			get := func(object client.Object) func() (client.Object, error) {
				return func() (client.Object, error) {
					return object, cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
				}
			}
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
			web := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "web"}}
			passes := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "passes"}}
			fails := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "fails"}}

			g.Expect(standin.Hold(ctx, cluster.Client, namespace, true)).To(Succeed())
			g.Expect(cluster.Kubectl(ctx, workloads, "apply", "-n", name, "-f", "-")).Error().NotTo(HaveOccurred())
			g.Consistently(get(web), time.Second).Should(HaveField("Status.ReadyReplicas", BeZero()))

			g.Expect(standin.Hold(ctx, cluster.Client, namespace, false)).To(Succeed())
			g.Eventually(get(web)).Should(HaveField("Status.ReadyReplicas", BeEquivalentTo(1)))
			g.Eventually(get(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "web"}})).
				Should(HaveField("Status.Conditions", HaveLen(1)))
			g.Eventually(get(passes)).Should(HaveField("Status.Succeeded", BeEquivalentTo(1)))
			g.Expect(standin.FailJob(ctx, cluster.Client, fails)).To(Succeed())

			g.Expect(cluster.Kubectl(ctx, "", "delete", "-n", name, "deployment/web", "pvc/data", "--cascade=foreground", "--timeout=1m")).
				Error().NotTo(HaveOccurred())
			g.Expect(cluster.Kubectl(ctx, "", "delete", "namespace", name, "--timeout=1m")).Error().NotTo(HaveOccurred())
		})
	}
}
