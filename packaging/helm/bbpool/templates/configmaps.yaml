{{- range include "bbpool.hosts" . | fromJsonArray }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "bbpool.name" $ }}-{{ .name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "bbpool.labels" $ | nindent 4 }}
data:
  bbpool.yaml: | {{- include "bbpool.config" (dict "root" $ "host" .) | nindent 4 }}
{{- end }}
