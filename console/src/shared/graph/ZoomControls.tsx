import { AimOutlined, ExpandOutlined, MinusOutlined, PlusOutlined } from "@ant-design/icons";
import { Space } from "antd";
import { defineLabels } from "../i18n/defineLabels";
import { IconButton } from "../ui/buttons";

const useText = defineLabels({
  zoomIn: ["Zoom in", "放大"],
  zoomOut: ["Zoom out", "缩小"],
  fit: ["Show all", "显示全图"],
  reset: ["Reset the view", "重置视图"],
});

type ZoomControlsProps = Record<"zoomIn" | "zoomOut" | "fit", () => unknown> & { reset?: () => void };

export function ZoomControls({ zoomIn, zoomOut, fit, reset }: ZoomControlsProps) {
  const text = useText();
  return (
    <Space.Compact size="small" className="graph-controls">
      <IconButton label={text.zoomIn} icon={<PlusOutlined aria-hidden />} onClick={() => zoomIn()} />
      <IconButton label={text.zoomOut} icon={<MinusOutlined aria-hidden />} onClick={() => zoomOut()} />
      <IconButton label={text.fit} icon={<ExpandOutlined aria-hidden />} onClick={fit} />
      {reset && <IconButton label={text.reset} icon={<AimOutlined aria-hidden />} onClick={reset} />}
    </Space.Compact>
  );
}
