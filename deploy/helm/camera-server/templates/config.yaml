apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "camera-server.name" . }}
  labels: {{- include "camera-server.labels" . | nindent 4 }}
data:
  cameras.conf: |
    {{- include "camera-server.config" . | trim | nindent 4 }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "camera-server.name" . }}
  labels: {{- include "camera-server.labels" . | nindent 4 }}
data:
  {{- range $file, $text := .Values.secrets }}
  {{ $file | quote }}: {{ $text | b64enc | quote }}
  {{- end }}
