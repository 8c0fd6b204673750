## Append samples of your project ##
resources:
- hawser_v1alpha1_source.yaml
- hawser_v1alpha1_render.yaml
- hawser_v1alpha1_sync.yaml
- hawser_v1alpha1_application.yaml
- hawser_v1alpha1_appproject.yaml
# +kubebuilder:scaffold:manifestskustomizesamples
