package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

func TestOnlyAWatchThatRanItsTimeIsResumed(t *testing.T) {
	const timeout = 5 * time.Minute
	for name, test := range map[string]struct {
		failure error
		lasted  time.Duration
		resumed bool
	}{
		"it timed out":              {nil, timeout, true},
		"it ended early":            {nil, time.Minute, false},
		"it hung past its timeout":  {nil, timeout + time.Minute, false},
		"it failed after some time": {errors.New("connection refused"), timeout, false},
	} {
		g, now := NewWithT(t), time.Now()
		r := &relister{now: func() time.Time { return now }, beforeList: func(context.Context) error { return nil }, source: &cache.ListWatch{
			ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
				g.Expect(options.ResourceVersion).To(BeEmpty())
				return &corev1.PodList{}, nil
			},
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
				return watch.NewEmptyWatch(), test.failure
			},
		}}
		options := metav1.ListOptions{ResourceVersion: "7", TimeoutSeconds: new(int64(timeout.Seconds()))}
		expires := func() bool {
			_, err := r.watch(t.Context(), options)
			return apierrors.IsResourceExpired(err)
		}
		g.Expect(r.list(t.Context(), options)).NotTo(BeNil())
		g.Expect(expires()).To(BeFalse(), name)
		now = now.Add(test.lasted)
		g.Expect(expires()).To(Equal(!test.resumed), name)
	}
}
